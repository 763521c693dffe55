"""Writes model folders whose true figures come from Transformers itself.

    families.py OUT [MODEL_TYPE...]

With no types it does every family that generates text. Each is built from its
default configuration with no memory behind its tensors. It is saved under the
names that a published checkpoint has, as a sparse file. Then one decode step is
run, and the bytes that PyTorch takes from the weights are counted. They go into
want.json with the number of parameters.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any

import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers.core_model_loading import revert_weight_conversion
from transformers.models.auto import modeling_auto

aten = torch.ops.aten
# These take some rows of their first argument, and not all of it.
LOOKUPS = {aten.embedding, aten.index, aten.index_select}
DTYPES = {"bfloat16": "BF16", "float32": "F32", "int64": "I64", "int32": "I32", "bool": "BOOL"}

# These families' default configurations lack settings, or have no experts.
SETTINGS: dict[str, dict[str, Any]] = {
    "dbrx": {"attn_config": {"rope_theta": 1e4}, "ffn_config": {"moe_num_experts": 16, "moe_top_k": 4}},
    "deepseek_v2": {"num_experts_per_tok": 6},
    "dots1": {"n_routed_experts": 16, "num_experts_per_tok": 2, "n_shared_experts": 1},
    "gemma4_text": {"num_experts": 8, "moe_intermediate_size": 512, "enable_moe_block": True, "top_k_experts": 2},
    "granitemoehybrid": {"num_hidden_layers": 2, "layer_types": ["mamba", "attention"]},
    "hunyuan_v1_moe": {"head_dim": 128, "num_experts": 8, "moe_topk": 2},
    "lfm2_moe": {"num_hidden_layers": 4, "layer_types": ["conv", "full_attention"] * 2},
}


class WeightReads(TorchDispatchMode):
    """Counts how many bytes of each weight the operations under it read."""

    def __init__(self, weights: dict[str, torch.Tensor]) -> None:
        super().__init__()
        self.names = {storage(t): name for name, t in weights.items()}
        self.bytes: dict[str, int] = {}

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if op.overloadpacket is aten._local_scalar_dense and args[0].is_meta:
            return False if args[0].dtype == torch.bool else 0  # The tensor has no values.
        result = op(*args, **(kwargs or {}))
        if op.is_view:
            return result
        for i, arg in enumerate(tree_leaves((args, kwargs))):
            name = self.names.get(storage(arg)) if isinstance(arg, torch.Tensor) else None
            if name is not None:
                read = result if i == 0 and op.overloadpacket in LOOKUPS else arg
                self.bytes[name] = max(self.bytes.get(name, 0), min(read.nbytes, arg.nbytes))
        return result


def storage(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def families() -> dict[str, str]:
    """Returns the name of each family's fullest class, by model type."""
    found: dict[str, str] = {}
    for task in ("CAUSAL_LM", "SEQ_TO_SEQ_CAUSAL_LM", "SPEECH_SEQ_2_SEQ", "IMAGE_TEXT_TO_TEXT", "MULTIMODAL_LM"):
        found.update(getattr(modeling_auto, f"MODEL_FOR_{task}_MAPPING_NAMES", {}))
    return found


def build(class_name: str, settings: dict[str, Any]) -> Any:
    model_class = getattr(transformers, class_name)
    with torch.device("meta"):
        model = model_class._from_config(model_class.config_class(**settings), dtype=torch.bfloat16)
    # This way of running experts picks their weights by indexing, which can be counted.
    model.set_experts_implementation("batched_mm")
    return model.eval()


def trace_step(model: Any) -> dict[str, int]:
    """Returns what the second of two steps reads. The first fills the caches."""
    model = getattr(model, "thinker", model)  # A model that also speaks writes its text with this part.
    token = torch.zeros(1, 1, dtype=torch.long, device="meta")
    inputs: dict[str, Any] = {"input_ids": token}
    if model.config.is_encoder_decoder:
        encoded = torch.zeros(1, 4, model.config.hidden_size, dtype=torch.bfloat16, device="meta")
        inputs = {"decoder_input_ids": token, "encoder_outputs": transformers.modeling_outputs.BaseModelOutput(encoded)}
    with torch.no_grad():
        with WeightReads({}):
            first = model(**inputs, use_cache=True)
        if model.config.is_encoder_decoder:
            inputs["past_key_values"] = first.past_key_values
        with WeightReads(dict(model.named_parameters())) as reads:
            model(**inputs, use_cache=True)
    return reads.bytes


def save(model: Any, folder: Path) -> None:
    """Writes the header that save_pretrained would, and a hole for the data."""
    parameters = dict(model.named_parameters())  # A tied weight is here once.
    header = {}
    end = 0
    for name, tensor in revert_weight_conversion(model, parameters).items():
        dtype = DTYPES[str(tensor.dtype).removeprefix("torch.")]
        header[name] = {"dtype": dtype, "shape": list(tensor.shape), "data_offsets": [end, end + tensor.nbytes]}
        end += tensor.nbytes
    encoded = json.dumps(header).encode()
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(len(encoded).to_bytes(8, "little") + encoded)
        file.truncate(8 + len(encoded) + end)
    model.config.save_pretrained(folder)


def write_family(class_name: str, folder: Path) -> None:
    model = build(class_name, SETTINGS.get(folder.name, {}))
    save(model, folder)
    want: dict[str, Any] = {"parameters": sum(p.numel() for p in model.parameters())}
    try:
        reads = trace_step(model)
        want["bytes_per_token"] = sum(reads.values())
        want["reads"] = reads
    except Exception as error:  # Some families cannot run without real values, or without an image.
        want["untraced"] = repr(error)[:200]
    (folder / "want.json").write_text(json.dumps(want))


def main() -> None:
    warnings.simplefilter("ignore")
    transformers.logging.set_verbosity(transformers.logging.CRITICAL)
    classes = families()
    for model_type in sys.argv[2:] or sorted(classes):
        try:
            write_family(classes[model_type], Path(sys.argv[1], model_type))
        except Exception as error:  # Some default configurations are incomplete.
            print(f"{model_type} cannot be built: {error!r:.200}", flush=True)


if __name__ == "__main__":
    main()
