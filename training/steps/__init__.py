"""The steps of `python -m training`, in order. Each is a module here with a `run(job)`."""

from training.step import Step

TITLES = ("names/*.train.tsv.gz", "qald/*.jsonl")
MINTAKA = ("documents/mintaka.*.train.jsonl",)
TEXT = (*TITLES, *MINTAKA, "documents/indiclink.*.train.jsonl")
ROWS = ("catalogues/*/catalogue.tsv.gz", "catalogues/*/train.tsv.gz", "tables/*.train.jsonl.gz")
CATALOGUES = ("catalogues/*/catalogue.tsv.gz", "catalogues/*/train.tsv.gz", "catalogues/words/*.gz")
TERMS = ("alignment/terms/data/terms.safetensors", "alignment/terms/data/english.txt")
DECIDER = tuple(
    f"retriever/default/data/{name}"
    for name in ("narrowing.onnx", "matching.onnx", "deciding.onnx", "opposites.txt")
)
KB = ("kb/*.tsv.xz",)
STUDENT = "alignment/encoder/data/student-78d562b33cb0625f.safetensors"
TAGGER = ("linker/data/tagger.onnx", "linker/data/entity-types.safetensors")

STEPS = [
    Step("student", (STUDENT,), (*TITLES, *MINTAKA), "meanings", alone=True),
    Step(
        "spelling", ("alignment/spelling/data/convolution.onnx",), TITLES, "spellings", alone=True
    ),
    Step("terms", TERMS, (*TITLES, *CATALOGUES), "terms", alone=True),
    Step("index", (), KB),
    Step("decider", DECIDER, (*TEXT, *CATALOGUES), "titles"),
    Step("tagger", TAGGER, TEXT, "documents"),
    Step("ranker", ("linker/data/ranker.json",), TEXT, "documents"),
    Step("rows", ("linker/data/rows.json",), ROWS),
    Step("bilstm", ("alignment/spelling/data/bilstm.onnx",), TITLES, "paper_spellings", alone=True),
]
