"""The adapter-DiT: autoencoder, Light Image Adapter and sampler."""
