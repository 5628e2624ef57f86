"""What an operator's folder holds, from a quick look at its files. Nothing is compiled."""

import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from pathlib import Path

from .checkout import KERNEL_SOURCES, checkout_of, code_in, is_for_other_chips, sources_in
from .text import code_of, read_source, without_comments
from .tree import Tree

HOST, KERNEL = "op_host", "op_kernel"
_REGISTRATIONS = {
    "definition": re.compile(r"\bOP_ADD\s*\(\s*(\w+)"),
    "tiling": re.compile(r"\b(?:IMPL_OP_OPTILING|IMPL_OP(?=\s*\(\s*\w+\s*\)[^;]*\.\s*Tiling\b))\s*\(\s*(\w+)"),
    "shapes": re.compile(r"\b(?:IMPL_OP_INFERSHAPE|IMPL_OP(?=\s*\(\s*\w+\s*\)[^;]*\.\s*InferShape\b))\s*\(\s*(\w+)"),
}
# These wrap the operator for frameworks, and play no part in its tiling.
_FRAMEWORK_FILE = re.compile(r"(?:^|/)(?:op_api/|aclnn_|fallback_)|_fallback\.|_plugin\.|gen_?task")
_CUBE = re.compile(
    r"REGIST_MATMUL_OBJ|Mmad(?:Tla)?\s*[(<]|Matmul(?:Impl|Type)?\s*<|Fixpipe\s*[(<]|KERNEL_TYPE_AIC_ONLY"
)
_COMMUNICATION = re.compile(r"Hccl\s*<|GetHcclContext|HcclOpResParam|\.\s*MC2\s*\(|>\s*MC2\s*\(|shmem_\w+\s*\(")
_BORROWS = re.compile(r'#\s*include\s*"\.\./')
_MODELLED_CHIPS = {"ascend910b", "ascend910_93"}
_REGISTER_CHIPS = {"ascend950", "ascend910_95", "ascend350"}
ONLY_950 = "its source is for the 950 only, and tiletune runs source for the 910B and 910_93"


def is_operator(folder: Path) -> bool:
    return (folder / HOST).is_dir() or (folder / KERNEL).is_dir()


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def squeezed(name: str) -> str:
    return name.lower().replace("_", "")


def only_infers(text: str) -> bool:
    """Whether a host file infers output shapes or dtypes, and plays no part in the definition or the tiling."""
    words = set(re.findall(r"InferShape|InferDataType|OP_ADD|TilingContext|IMPL_OP_OPTILING", code_of(text)))
    return bool(words) and words <= {"InferShape", "InferDataType"}


def _unit_refusal(texts: Iterable[str]) -> str | None:
    """Why code that uses more of the chip than its vector cores cannot be run."""
    suspect = [code_of(text) for text in texts if _COMMUNICATION.search(text) or _CUBE.search(text)]
    if found := next(filter(None, map(_COMMUNICATION.search, suspect)), None):
        return f"it is a communication operator ({found[0].strip('.>(< ')}), and only vector kernels run from source"
    if found := next(filter(None, map(_CUBE.search, suspect)), None):
        return f"it is a cube operator ({found[0].strip('(< ')}), and only vector kernels run from source"
    return None


class Survey:
    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def host_sources(self) -> dict[Path, str]:
        """Their text, without comments if they register anything."""
        names = ((file, str(file.relative_to(self.path))) for file in sources_in(self.path / HOST))
        kept = (file for file, name in names if not is_for_other_chips(name) and not _FRAMEWORK_FILE.search(name))
        texts = {file: read_source(file) for file in kept}
        return {file: without_comments(text) if "OP_" in text else text for file, text in texts.items()}

    def graph_inference(self, op_type: str) -> list[Path]:
        """Files for the graph engine that hold this operator's inference of output shapes or dtypes."""
        registration = rf"\bIMPL_OP\w*\s*\(\s*{op_type}\s*\)[^;]*\.\s*Infer(?:Shape|DataType)\b"
        return [
            file for file in sources_in(self.path / "op_graph") if re.search(registration, code_of(read_source(file)))
        ]

    def registered(self, what: str) -> dict[str, Path]:
        """The file that registers each type's "definition", "tiling" or "shapes"."""
        if what not in self._registered:
            sources = self.host_sources.items()
            self._registered[what] = {
                name: file for file, text in sources for name in _REGISTRATIONS[what].findall(text)
            }
        return self._registered[what]

    @cached_property
    def types(self) -> tuple[str, ...]:
        """The operators of this folder. Where macros hide them, or there is no host, the folder's name says."""
        own = squeezed(self.path.name)
        found = list(self.registered("definition")) or [
            name for name in self.registered("tiling") if squeezed(name) == own
        ]
        found.sort(key=lambda name: squeezed(name) != own)
        return tuple(found) or ("".join(word[:1].upper() + word[1:] for word in re.split(r"[\W_]", self.path.name)),)

    def definition_text(self, op_type: str) -> str:
        file = self.registered("definition").get(op_type)
        return self.host_sources[file] if file else ""

    def kernel_entry(self, op_type: str) -> Path | None:
        """The file that the definition names, or else the operator's by its name or its function, or the only one."""
        files = [file for file in self._kernel_files if file.suffix in KERNEL_SOURCES]
        named = re.findall(r'"opFile\.value"\s*,\s*"(\w+)"', self.definition_text(op_type))
        names = [*named, op_type] if len(self.types) > 1 else [*named, op_type, self.path.name]
        for name in names:
            if found := [file for file in files if squeezed(file.stem) == squeezed(name)]:
                return min(found, key=lambda file: len(file.parts))
        entries = [file for file in files if "__global__" in self._kernel_files[file]] or files
        function = re.compile(rf"__global__[^;{{}}]*\b{snake_case(op_type)}\s*\(")
        if own := [file for file in entries if function.search(code_of(self._kernel_files[file]))]:
            return min(own, key=lambda file: len(file.parts))
        if not entries and self._chips(op_type) & _MODELLED_CHIPS:  # one file with a 950 name may serve all chips
            entries = [file for name in dict.fromkeys(named) if (file := self.path / KERNEL / f"{name}.cpp").is_file()]
        return entries[0] if len(entries) == 1 and len(self.types) == 1 else None

    def tiling_file(self, op_type: str) -> Path | None:
        """It may lie in a folder beside this one, where related operators share a host."""
        if "SetTiling" in self.definition_text(op_type):
            return self.registered("definition")[op_type]
        return self.registering("tiling", op_type)

    def registering(self, what: str, op_type: str) -> Path | None:
        if own := self.registered(what).get(op_type):
            return own
        if not (self.path.parent / "CMakeLists.txt").is_file() and not (self.path / "CMakeLists.txt").is_file():
            return None
        return next(filter(None, (each.registered(what).get(op_type) for each in _surveys_in(self.path.parent))), None)

    def refusal(self, op_type: str) -> str | None:
        """Why the operator cannot be run from its source."""
        chips = self._chips(op_type)
        if chips & _REGISTER_CHIPS and not chips & _MODELLED_CHIPS:
            return ONLY_950
        entry = self.kernel_entry(op_type)
        if entry is None:
            if any(is_for_other_chips(str(file.relative_to(self.path))) for file in code_in(self.path / KERNEL)):
                return ONLY_950
            return f"it has no kernel source: {KERNEL}/{snake_case(op_type)}.cpp is missing"
        shares_folder = len(self.types) > 1
        kernel = [read_source(entry)] if shares_folder else list(self._kernel_files.values())
        if refusal := _unit_refusal([*kernel, self.definition_text(op_type)]):
            return refusal
        if "OutputShapeDependOnCompute" in self.definition_text(op_type):
            return "its kernel computes an output's shape (OutputShapeDependOnCompute), which tiletune does not model"
        if chips & _REGISTER_CHIPS and not self.tiling_file(op_type):
            return ONLY_950
        return _unit_refusal(self._borrowed(entry)) if shares_folder or any(map(_BORROWS.search, kernel)) else None

    def _chips(self, op_type: str) -> set[str]:
        return set(re.findall(r'AddConfig\s*\(\s*"(\w+)"', self.definition_text(op_type)))

    def _borrowed(self, entry: Path) -> list[str]:
        """What a kernel includes, less the headers that a whole checkout shares, which may hold unused cube code."""
        kernel = Tree(self.path, KERNEL, checkout_of(self.path))
        kernel.add(entry)
        return [text for name, text in kernel.texts.items() if "common" not in name and "utils" not in name]

    @cached_property
    def _registered(self) -> dict[str, dict[str, Path]]:
        return {}

    @cached_property
    def _kernel_files(self) -> dict[Path, str]:
        files = code_in(self.path / KERNEL)
        return {file: read_source(file) for file in files if not is_for_other_chips(str(file.relative_to(self.path)))}


@lru_cache(maxsize=8)
def _surveys_in(folder: Path) -> list[Survey]:
    return [Survey(host.parent) for host in sorted(folder.glob(f"*/{HOST}"))]
