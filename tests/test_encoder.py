"""The default encoder, prepared and run without torch."""

import subprocess
import sys

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from cbsqa import CbsqaError
from cbsqa.retrieval.encoder import Encoder
from cbsqa.retrieval.encoder_tokens import TOKENIZER_FILE, Tokens

WITHOUT_TORCH = """
import sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "sentence_transformers"]))
from cbsqa.cli.main import main
main()
"""


def run_without_torch(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def tokenizers():
    folder = Encoder()._folder
    return Tokens(folder), Tokenizer.from_file(str(folder / TOKENIZER_FILE))


@given(st.text() | st.text("abdeëgilnorst 01.'-ﬁ𐍈", max_size=80))
@example("Hoeveel werkloosheidsuitkeringen in Súdwest-Fryslân? " * 20)
@example("a <mask> b</s>")
def test_a_text_alone_gets_the_tokens_that_the_whole_tokenizer_gives(tokenizers, text):
    tokens, whole = tokenizers
    assert tokens.padded([text])["ids"] == [whole.encode(text).ids]


def test_asking_needs_no_torch(demo):
    done = run_without_torch("ask", "--index", demo.index.folder.path, "--json", "inwoners van Breda in 2020")
    assert '"status":"answer"' in done.stdout.replace(" ", ""), done.stderr


@pytest.mark.filterwarnings("ignore")
def test_a_plain_bert_is_prepared_without_torch_and_any_other_names_the_extra(tmp_path, monkeypatch):
    import torch
    from sentence_transformers import SentenceTransformer
    from transformers import BertConfig, BertModel, BertTokenizer

    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "een", "fiets", "huis"]
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
    BertModel(BertConfig(vocab_size=len(words), initializer_range=0.2, **sizes)).save_pretrained(tmp_path / "bare")
    BertTokenizer(vocab={word: number for number, word in enumerate(words)}).save_pretrained(tmp_path / "bare")
    (original := SentenceTransformer(str(tmp_path / "bare"))).save(str(tmp_path / "plain"), create_model_card=False)

    monkeypatch.setenv("CBSQA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "cbsqa.retrieval.encoder_export", raising=False)
    texts = ["fiets", "huis een fiets", "een huis " * 20]
    with pytest.raises(CbsqaError, match=r"pip install .*\[train\]"):
        Encoder(str(tmp_path / "bare"))
    prepared = Encoder(str(tmp_path / "plain")).encode(texts)
    monkeypatch.undo()
    assert prepared == pytest.approx(original.encode(texts, normalize_embeddings=True), abs=0.03)
