import numpy as np
import onnxruntime
import pytest

from pivotlink import PivotlinkError
from pivotlink.alignment.encoder.cache import encode_cached
from pivotlink.alignment.encoder.conversion import teacher_fingerprint
from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.encoder.student import Student, student_file, students_checksum
from pivotlink.alignment.neighbours import Neighbours, write_neighbours
from pivotlink.alignment.unit_vectors import unit
from pivotlink.retriever.index.defaults import MODEL
from pivotlink.retriever.index.opening import shared_encoder

TEXTS = ["Manhattan Bridge", "Финляндия", "北京", "burro di noccioline in un barattolo", "తెలుగు"]
SMALL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@pytest.mark.parametrize(("model", "least"), [(MODEL, 0.9), (SMALL_MODEL, 0.985)])
def test_vectors_are_those_of_the_reference_implementation(model, least):
    reference = pytest.importorskip("sentence_transformers").SentenceTransformer(
        model, device="cpu"
    )
    expected = reference.encode(TEXTS, normalize_embeddings=True)
    if model == MODEL:
        expected = unit(expected @ Student(student_file(teacher_fingerprint(model))).basis)
    encoder = shared_encoder(model)
    close = np.vecdot(encoder.encode(TEXTS), expected)
    assert close.min() > least  # the student is least exact on long phrases
    assert np.median(close) > 0.985
    assert np.vecdot([one.vector for one in encoder.read(TEXTS)], expected).min() > 0.985


def test_stored_vectors_keep_their_meaning():
    # Released indexes record this hash of LaBSE's weights and the student's basis.
    assert shared_encoder(MODEL).fingerprint == "84a0d7a25d63b310"


def test_a_text_with_no_tokens_has_a_vector():
    assert np.allclose(np.linalg.norm(shared_encoder(MODEL).encode(["", " "]), axis=1), 1)


def test_a_vector_does_not_depend_on_its_batch():
    encoder = shared_encoder(MODEL)
    alone = np.concatenate([encoder.encode([text]) for text in TEXTS])
    assert (alone * encoder.encode(TEXTS)).sum(axis=1).min() > 0.9995


def test_an_interrupted_run_encodes_only_what_is_left(monkeypatch):
    encoder, encoded = shared_encoder(MODEL), []
    monkeypatch.setattr("pivotlink.alignment.encoder.cache._BATCH", 2)
    texts = [f"resumed {text}" for text in TEXTS]
    interrupted = encode_cached(encoder, texts, 5, "")
    first = next(interrupted)
    interrupted.close()

    encode = encoder.encode
    monkeypatch.setattr(encoder, "encode", lambda batch: encoded.extend(batch) or encode(batch))
    vectors = np.concatenate(list(encode_cached(encoder, texts, 5, "")))
    assert encoded == texts[2:]
    assert (vectors[:2] == first).all()


def test_a_folder_that_is_no_model_says_what_is_needed(tmp_path):
    with pytest.raises(PivotlinkError, match=r"config\.json.*model\.safetensors"):
        Encoder(str(tmp_path))


def test_a_missing_model_says_what_to_do():
    with pytest.raises(PivotlinkError, match="name its folder with --model"):
        Encoder("/no/such/model")


@pytest.mark.parametrize("saved", [1000, 12_500], ids=["exact", "approximate"])
def test_neighbours_find_the_row_itself_even_if_it_came_later(tmp_path, saved):
    vectors = unit(np.random.default_rng(0).normal(size=(13_000, 32)))
    write_neighbours(tmp_path / "n.faiss", vectors.__getitem__, saved, "")
    table = Neighbours(tmp_path / "n.faiss", vectors.__getitem__, len(vectors), probes=4)
    assert [rows[0] for rows in table.search(vectors[[5, 700, 12_999]], 3)] == [5, 700, 12_999]


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_gpu_that_is_listed_but_does_not_load_is_not_counted_on(monkeypatch, capsys):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this build may have a GPU")
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    monkeypatch.setattr("shutil.which", lambda name: name)  # the driver's tools are there too
    assert not Encoder(MODEL).on_gpu
    assert capsys.readouterr().out == ""


def test_another_student_has_another_checksum(tmp_path, monkeypatch):
    shipped = students_checksum()
    other = tmp_path / "alignment/encoder/data" / student_file(teacher_fingerprint(MODEL)).name
    other.parent.mkdir(parents=True)
    other.write_bytes(b"refitted")
    monkeypatch.setenv("PIVOTLINK_MODELS", str(tmp_path))
    assert students_checksum() != shipped
