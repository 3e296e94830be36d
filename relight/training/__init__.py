"""Scene generator, trainers and evaluation. Rendering footage never imports this."""
