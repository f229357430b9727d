"""The real models, downloaded from the hub once for all tests."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from contextos_vault.config import CAN_RUN_ONNX, DEFAULT_EMBEDDINGS, DEFAULT_RERANKER, Config
from contextos_vault.models.embeddings import loading
from contextos_vault.models.embeddings.loading import load_embedder, load_reranker
from contextos_vault.models.embeddings.model_files import EMBEDDINGS, RERANKER, find_files
from contextos_vault.models.errors import ModelError

pytest.importorskip("tokenizers")
np = pytest.importorskip("numpy")

QUESTION = "How many people live in Berlin?"
ANSWER = "Berlin has about 3.5 million inhabitants."
ASIDE = "Berlin is well known for its museums."
ODD = ["", " \n", "half \ud83d", "\x00", "Zoë 東京 😀", "[SEP]", "a" * 20_000, "word " * 5_000]
# Put first in a process, this makes it find no ONNX Runtime, as on an Intel Mac.
WITHOUT_ONNX = "import sys; sys.modules['onnxruntime'] = None\n"

needs_onnx = pytest.mark.skipif(not CAN_RUN_ONNX, reason="ONNX Runtime is not installed")


@pytest.fixture
def shared(downloads, private_state, monkeypatch):
    monkeypatch.setenv("CONTEXTOS_CACHE_DIR", str(downloads))
    return downloads


@pytest.fixture
def embedder(shared):
    return load_embedder(Config(), download=False)


@pytest.fixture
def reranker(shared):
    return load_reranker(Config(reranker=DEFAULT_RERANKER), download=False)


@pytest.fixture
def copy(shared, tmp_path):
    def copy(kind=EMBEDDINGS, name="mine"):
        source = DEFAULT_EMBEDDINGS if kind is EMBEDDINGS else DEFAULT_RERANKER
        return shutil.copytree(find_files(source, kind, download=False).folder, tmp_path / name)

    yield copy
    shutil.rmtree(tmp_path, ignore_errors=True)  # 90 MB each


def load(kind, source, download=False):
    loader = load_embedder if kind is EMBEDDINGS else load_reranker
    return loader(Config(**{kind.setting: source}), download=download)


def failure(kind, source):
    with pytest.raises(ModelError) as caught:
        load(kind, source)
    return caught.value


def matrix(embedder, texts, **options):
    return np.array([np.frombuffer(vector, "<f4") for vector in embedder.embed(texts, **options)])


def put(file, content):
    file.parent.mkdir(exist_ok=True)
    file.write_text(json.dumps(content))


def run(code, first="", **variables):
    start = f"{first}import sys; from contextos_vault.config import *\n"
    start += "from contextos_vault.models.embeddings.loading import *\n"
    command = [sys.executable, "-c", start + code]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_the_vectors_are_those_of_pytorch(embedder):
    expected = [0.03326172, 0.07733073, -0.05351599, 0.06820785]
    assert matrix(embedder, [ASIDE])[0, :4] == pytest.approx(expected, abs=1e-5)


def test_a_paraphrase_is_nearer_than_shared_words(embedder):
    query = matrix(embedder, [QUESTION], are_queries=True)[0]
    near, far = matrix(embedder, ["The German capital's population", "How many eggs?"]) @ query
    assert near > far + 0.2


def test_any_text_gets_its_own_unit_vector_whatever_is_beside_it(embedder):
    texts = [*ODD, *(f"{ANSWER} " * count for count in range(1, 9))]
    together = matrix(embedder, texts)
    assert together.shape == (len(texts), 384)
    assert np.allclose(np.linalg.norm(together, axis=1), 1)
    assert np.allclose(together, [matrix(embedder, [text])[0] for text in texts], atol=1e-5)
    assert embedder.embed([]) == []


def test_a_text_is_read_up_to_256_tokens(embedder):
    ends = [f"{'word ' * count}{end}" for count in (253, 254) for end in ("cat", "tax")]
    vectors = matrix(embedder, ends)
    assert not np.allclose(*vectors[:2], atol=1e-5) and np.allclose(*vectors[2:], atol=1e-5)


@needs_onnx
def test_a_model_is_loaded_once_and_only_its_needed_files_are_kept(embedder, shared):
    assert load_embedder(Config(), download=True) is embedder
    assert [file.name for file in shared.rglob("*.onnx")] == ["model.onnx"]


@needs_onnx
def test_the_name_follows_the_content_not_the_place(embedder, copy):
    folder = copy()
    assert load(EMBEDDINGS, folder).name == embedder.name
    weights = folder / "onnx/model.onnx"
    before = weights.stat()
    with weights.open("r+b") as file:
        file.seek(10**7)
        file.write(bytes(8))
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns + 1000))
    assert load(EMBEDDINGS, folder).name != embedder.name


def test_the_pooling_is_the_models_own(embedder, copy):
    folder = copy()
    pooling = folder / "1_Pooling/config.json"
    put(pooling, {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False})
    by_cls = load(EMBEDDINGS, folder)
    assert by_cls.name != embedder.name
    assert 0.2 < matrix(by_cls, [ANSWER])[0] @ matrix(embedder, [ANSWER])[0] < 0.95
    put(pooling, {"pooling_mode_max_tokens": True})
    assert "pools by max_tokens" in failure(EMBEDDINGS, folder).message


def test_a_layer_that_would_be_left_out_is_refused(copy):
    folder = copy()
    put(folder / "modules.json", [{"type": "sentence_transformers.models.Dense"}])
    assert "Dense layer" in failure(EMBEDDINGS, folder).message


def test_an_e5_model_gets_its_prefixes(embedder, copy):
    e5 = load(EMBEDDINGS, copy(name="e5-small-v2"))
    assert e5.name != embedder.name
    assert e5.embed(["x"]) == embedder.embed(["passage: x"])
    assert e5.embed(["x"], are_queries=True) == embedder.embed(["query: x"])


def test_a_model_without_an_onnx_file_is_run_from_its_safetensors(copy):
    folder = copy(RERANKER)  # a BERT with a classifier on top, which an embedder does not use
    assert "BertModel" in failure(EMBEDDINGS, folder).message
    config = json.loads((folder / "config.json").read_text())
    put(folder / "config.json", config | {"architectures": ["BertModel"]})
    padded = matrix(load(EMBEDDINGS, folder), [ASIDE, ANSWER * 3])[0]
    by_pytorch = [0.01104257, 0.00618841, -0.00589270, -0.00227693]
    assert padded[:4] == pytest.approx(by_pytorch, abs=1e-5)


def test_without_onnx_runtime_the_default_model_gives_the_same_vectors(embedder, tmp_path):
    code = f"print(load_embedder(Config(), download=True).embed([{ANSWER!r}])[0].hex())"
    printed = run(code, WITHOUT_ONNX, CONTEXTOS_CACHE_DIR=str(tmp_path))
    vector = np.frombuffer(bytes.fromhex(printed), "<f4")
    assert vector == pytest.approx(matrix(embedder, [ANSWER])[0], abs=1e-5)


def test_without_onnx_runtime_a_model_that_needs_it_is_refused_with_the_reason(tmp_path):
    for name in ("config.json", "tokenizer.json", "onnx/model.onnx"):
        put(tmp_path / name, {})
    code = f"""
try:
    load_embedder(Config(embeddings=Path({str(tmp_path)!r})), download=True)
except ModelError as error:
    print(error.message)
"""
    said = run(code, WITHOUT_ONNX)
    assert "lacks ONNX Runtime" in said and "Keyword search still works" in said
    assert "install" not in said


def test_the_scores_are_those_of_pytorch(reranker):
    scores = np.array(reranker.score(QUESTION, [ASIDE, ANSWER]))
    assert np.log(scores / (1 - scores)) == pytest.approx([-4.320077, 8.737287], abs=1e-3)


def test_any_pair_gets_its_own_score_whatever_is_beside_it(reranker):
    alone = [reranker.score(QUESTION, [text])[0] for text in ODD]
    assert reranker.score(QUESTION, ODD) == pytest.approx(alone, rel=1e-3)
    assert all(0 <= reranker.score(query, [ANSWER])[0] <= 1 for query in ODD)
    assert reranker.score(QUESTION, []) == []


def test_another_architecture_is_refused(copy):
    folder = copy(RERANKER)
    put(folder / "config.json", {"architectures": ["XLMRobertaForSequenceClassification"]})
    error = failure(RERANKER, folder)
    assert error.code == "model-unsupported" and "XLMRoberta" in error.message


@pytest.mark.parametrize("kind", [EMBEDDINGS, RERANKER])
def test_each_damaged_or_missing_file_is_named(copy, kind):
    folder = copy(kind)
    for name in (
        find_files(folder, kind, download=False).names[0],
        "tokenizer.json",
        "config.json",
    ):
        os.truncate(folder / name, 300)
        error = failure(kind, folder)
        assert error.code == "model-files-damaged" and str(folder / name) in error.message
    (folder / "tokenizer.json").unlink()
    assert "has no tokenizer.json" in failure(kind, folder).message
    assert "There is no folder" in failure(kind, folder / "elsewhere").message


def test_a_damaged_download_can_be_mended(copy, tmp_path, monkeypatch):
    folder = copy(name=f"models/embeddings/{DEFAULT_EMBEDDINGS.replace('/', '--')}")
    monkeypatch.setenv("CONTEXTOS_CACHE_DIR", str(tmp_path))
    (folder / "config.json").write_text("")
    assert f"Delete the folder {folder}, then" in failure(EMBEDDINGS, None).message
    (folder / "config.json").unlink()
    assert failure(EMBEDDINGS, None).code == "model-not-downloaded"
    assert load(EMBEDDINGS, None, download=True).embed([ANSWER])


def test_a_model_that_is_not_downloaded_costs_no_heavy_import():
    code = """
try:
    load_embedder(Config(), download=False)
except ModelError as error:
    print(error.message, {"numpy", "onnxruntime", "huggingface_hub"} & {*sys.modules})
"""
    assert run(code).endswith("is not downloaded. Run `vault index`. set()")


@needs_onnx
def test_a_downloaded_model_needs_no_hub_and_reports_to_nobody(shared, home, monkeypatch):
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    code = """
import os
load_embedder(Config(), download=True).embed(["x"])
print("huggingface_hub" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""
    assert run(code) == "False 1"
    assert list(home.iterdir()) == []


def test_a_failed_download_says_so_and_leaves_no_model():
    code = """
for download in (True, False):
    try:
        load_embedder(Config(), download=download)
    except ModelError as error:
        print(error.code)
"""
    assert run(code, HF_HUB_OFFLINE="1").split() == [
        "model-download-failed",
        "model-not-downloaded",
    ]


def test_switched_off():
    assert load_embedder(Config(embeddings=False), download=True) is None
    assert load_reranker(Config(), download=True) is None


def test_without_the_extra_only_a_chosen_model_is_an_error(monkeypatch):
    monkeypatch.setattr(loading, "find_spec", lambda name: name != "tokenizers")
    assert load_embedder(Config(), download=True) is None
    for kind in (EMBEDDINGS, RERANKER):
        assert 'pip install ".[semantic]"' in failure(kind, "owner/model").message
