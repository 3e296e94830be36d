"""Start the studio: python app.py [FOOTAGE | PROJECT] [--port N] [--no-browser]"""

from relight_ui.launch import main

if __name__ == "__main__":
    raise SystemExit(main())
