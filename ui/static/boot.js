// Gradio runs this once the workspace is in the page, with `server` in scope.
import("/studio/static/main.js").then((main) => main.start(server));
