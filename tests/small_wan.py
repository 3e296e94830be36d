"""A Wan pipeline of diffusers' own classes, tiny and untrained, in the hub's folder layout."""

import torch
from diffusers import (
    AutoencoderKLWan,
    FlowMatchEulerDiscreteScheduler,
    WanPipeline,
    WanTransformer3DModel,
)
from transformers import T5Tokenizer, UMT5Config, UMT5EncoderModel


def small_wan(folder):
    torch.manual_seed(0)
    words = ["<pad>", "</s>", "<unk>", "▁", "▁a", "▁room"]
    text = UMT5Config(vocab_size=8, d_model=16, d_kv=8, d_ff=16, num_layers=1, num_heads=2)
    WanPipeline(
        tokenizer=T5Tokenizer(vocab=[(word, -1.0) for word in words], extra_ids=0),
        text_encoder=UMT5EncoderModel(text),
        vae=AutoencoderKLWan(base_dim=4, dim_mult=[1, 1, 1, 1], num_res_blocks=1),
        scheduler=FlowMatchEulerDiscreteScheduler(),
        transformer=WanTransformer3DModel(
            num_layers=2, num_attention_heads=2, attention_head_dim=12, ffn_dim=32, text_dim=16
        ),
    ).save_pretrained(folder)
    return folder
