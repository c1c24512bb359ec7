"""Saves a GPT-2, or a Llama with a byte-level tokenizer, in f32 for llama.cpp.

to_gguf.py MODEL FILE
"""

import json
import sys
from pathlib import Path

import gguf
from huggingface_hub import hf_hub_download
from transformers import AutoModelForCausalLM


def main(name: str, file: str) -> None:
    model = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    config = model.config
    is_llama = config.model_type == "llama"
    writer = gguf.GGUFWriter(file, config.model_type)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_head_count(config.num_attention_heads)
    if is_llama:
        writer.add_feed_forward_length(config.intermediate_size)
        writer.add_head_count_kv(config.num_key_value_heads)
        writer.add_layer_norm_rms_eps(config.rms_norm_eps)
        writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    else:
        writer.add_feed_forward_length(4 * config.hidden_size)
        writer.add_layer_norm_eps(config.layer_norm_epsilon)

    pairs = json.loads(Path(hf_hub_download(name, "tokenizer.json")).read_text())["model"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm" if is_llama else "gpt-2")
    writer.add_token_list(sorted(pairs["vocab"], key=pairs["vocab"].get))
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in pairs["merges"]])
    writer.add_bos_token_id(config.bos_token_id)
    writer.add_eos_token_id(config.eos_token_id)
    writer.add_add_bos_token(False)

    architecture = gguf.MODEL_ARCH.LLAMA if is_llama else gguf.MODEL_ARCH.GPT2
    names = gguf.get_tensor_name_map(architecture, config.num_hidden_layers)
    for key, parameter in model.named_parameters():
        tensor = parameter.detach()
        if ".c_" in key:
            tensor = tensor.t()
        elif "q_proj" in key or "k_proj" in key:
            # llama.cpp rotates neighbouring values, where transformers pairs a head's two halves.
            halves = tensor.reshape(-1, 2, config.head_dim // 2, config.hidden_size)
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        renamed = names.get_name(key, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(str(renamed), tensor.contiguous().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
