import shutil
from pathlib import Path

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from tests.synthetic import history
from tracemend import Representation
from tracemend.models.deep.config import GRANITE

torch = pytest.importorskip("torch", reason="needs the extra deep")
transformers = pytest.importorskip("transformers", reason="needs the extra deep")


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """The folder of a tiny BERT with random weights, which knows the synthetic projects' words."""
    folder, made = tmp_path_factory.mktemp("encoder"), history(200)
    texts = [issue["body"] for issue in made.issues] + [c["diff"][1:] for c in made.commits]
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *sorted(set(" ".join(texts).split()))]
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(words)}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(words),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=50,
    )
    torch.manual_seed(0)
    model = transformers.BertModel(config)
    with torch.no_grad():  # as in a trained encoder, words count for more than their places
        model.embeddings.word_embeddings.weight[4:] *= 5
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def default_encoder(tmp_path_factory, encoder):
    """A tiny stand-in for a copy of the default encoder: its name, its kind and its pooling."""
    folder = shutil.copytree(encoder, tmp_path_factory.mktemp("default") / Path(GRANITE).name)
    config = transformers.ModernBertConfig(
        vocab_size=transformers.AutoConfig.from_pretrained(encoder).vocab_size,
        hidden_size=8,
        num_hidden_layers=12,
        num_attention_heads=2,
        intermediate_size=4,
        initializer_range=0.5,
        pad_token_id=0,
        dtype="bfloat16",
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text('{"pooling_mode_cls_token": true}')
    return folder


@pytest.fixture
def tiny(encoder):
    """Makes options for a few updates of that encoder."""
    usual = {"encoder": encoder, "updates": 3, "batch_size": 16, "learning_rate": 1e-4}
    return lambda **options: Representation(**usual | options)


@pytest.fixture(autouse=True)
def one_thread():
    """Threads only hinder a model this small."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
