"""Stand-ins for what cannot be had here: RAID's training file, its server, and a small encoder."""

import csv
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from pytest_claims.analysis.neurons import authors_sample, patching, splits
from pytest_claims.analysis.neurons.authors_sample import DOMAINS, MAIN_PER_CLASS
from pytest_claims.fixtures.neurons.corpus import RAID_GENERATORS

HEADER = (
    "id,adv_source_id,source_id,model,decoding,repetition_penalty,attack,domain,title,prompt,"
    "generation"
)
N_SOURCES = dict(zip(DOMAINS, (1766, 1781, 1780, 1779, 943, 1779), strict=True))
N_UNUSED_SOURCES = {"poetry": 1771, "recipes": 1772}
TWO_PER_SOURCE = ("gpt4", "cohere-chat", "chatgpt", "gpt3", "cohere")
WORDS = [a + b + c for a in "bdfgklmnst" for b in "aeiou" for c in ("", "n", "ster", "lation")]


def per_source(model):
    return 1 if model == "human" else 2 if model in TWO_PER_SOURCE else 4


def numbered_sample(generator, per_class=MAIN_PER_CLASS):
    """The authors' sample as labels, domains and places in a bucket, from RAID's bucket sizes."""

    def buckets(model):
        first = (model != "human") * 10**6
        sizes = enumerate(N_SOURCES.values())
        return [first + 10**4 * d + np.arange(n * per_source(model)) for d, n in sizes]

    pool = authors_sample.pool(buckets(generator), buckets("human"))
    rows = pool[authors_sample.subsample(pool >= 10**6, per_class)]
    return rows >= 10**6, rows % 10**6 // 10**4, rows % 10**4


def worked_example():
    """Texts for the two rows that the authors' draws pair first in the news domain."""
    labels, domains, places = numbered_sample("cohere-chat")
    test = splits.held_out_by_row(labels, domains)[0]
    targets, donors = patching.pair_up(test & ~labels, test & labels, domains)
    first = np.flatnonzero(domains[targets] == DOMAINS.index("news"))[0]
    return {
        ("human", "news", places[targets[first]]): "human DaimlerChrysler ".ljust(1029, "x"),
        ("cohere-chat", "news", places[donors[0, first]]): "cohere-chat Yukos ".ljust(1050, "x"),
    }


def write_raid(path, sources=N_SOURCES, n_words=0, planted=None):
    """RAID's schema and bucket sizes. A text starts with its author, who has favourite words."""
    rng, models = np.random.default_rng(0), ["human", *RAID_GENERATORS]
    tastes = rng.dirichlet(np.full(len(WORDS), 20), len(models))
    tastes[1:] = (tastes[1:] + rng.dirichlet(np.full(len(WORDS), 2))) / 2
    with path.open("w", newline="", encoding="utf-8") as file:
        file.write(HEADER + "\n")
        writer = csv.writer(file, lineterminator="\n")
        for domain, n in sources.items():
            for model, taste in zip(models, tastes, strict=True):
                words = rng.choice(WORDS, (n * per_source(model), n_words), p=taste).tolist()
                for i, own in enumerate(words):
                    text = f'{model} {domain} {i},\n"quoted" {" ".join(own)}'
                    text = (planted or {}).get((model, domain, i), text)
                    source = f"{domain}-{i // per_source(model)}"
                    writer.writerow([i, i, source, model, "", "", "none", domain, "", "", text])
    return path


def save_tiny_encoder(folder, width=32, model_type="bert"):
    """Three layers of random weights."""
    import torch
    from transformers import AutoConfig, AutoModel, BertTokenizer

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", '"', *WORDS]
    vocab = {token: i for i, token in enumerate(tokens)}
    BertTokenizer(vocab=vocab, model_max_length=128).save_pretrained(folder)
    torch.manual_seed(0)
    sizes = {"hidden_size": width, "num_hidden_layers": 3, "num_attention_heads": 2}
    config = AutoConfig.for_model(model_type, vocab_size=len(tokens), pad_token_id=0, **sizes)
    config.intermediate_size = config.hidden_dim = width
    AutoModel.from_config(config).save_pretrained(folder)
    return folder


class Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.answer(405 if self.server.refuses_head else 200, len(self.server.content))

    def do_GET(self):
        server, body = self.server, memoryview(self.server.content)
        if server.n_busy:
            server.n_busy -= 1
            self.answer(429, 0)
            return
        asked = re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("Range", ""))
        if partial := asked and server.ranges:
            body = body[int(asked[1]) : int(asked[2]) + 1 if asked[2] else None]
        self.answer(206 if partial else 200, len(body))
        body = body[: server.cuts.pop(0)] if server.cuts else body
        server.sent += len(body)
        with suppress(ConnectionError):
            self.wfile.write(body)

    def answer(self, status, length):
        self.send_response(status if self.path == "/train_none.csv" else 404)
        self.send_header("Content-Length", str(length))
        self.send_header("Retry-After", "0")
        self.end_headers()

    def log_message(self, *args):
        pass


@contextmanager
def serving(content, ranges=True, cuts=(), refuses_head=False, n_busy=0):
    """On loopback. Each of `cuts` ends one response after so many bytes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.content, server.ranges, server.cuts, server.sent = content, ranges, list(cuts), 0
        server.refuses_head, server.n_busy = refuses_head, n_busy
        server.url = f"http://127.0.0.1:{server.server_port}/train_none.csv"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
