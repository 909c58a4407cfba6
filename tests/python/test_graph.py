"""Graphs: the rules for edges, and files as people save them."""

import gzip
import pickle
from contextlib import nullcontext

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.io
import scipy.sparse as sp

from parlearn._tables import blocks
from parlearn.graph import Graph, read_edges

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

CLEAN = "source,target,weight\nann,bob,1.5\nbob,cy,2\ncy,ann,-3\n"
BODY = CLEAN.partition("\n")[2]
EDGES = [("ann", "bob", 1.5), ("ann", "cy", -3.0), ("bob", "cy", 2.0)]
SQUARE = [(1, 2, 1), (1, 4, 1), (2, 3, 1), (3, 4, 1)]


@pytest.fixture
def save(tmp_path):
    def save(content, name="edges.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def edges(graph):
    return list(graph.to_frame().itertuples(index=False, name=None))


@pytest.mark.parametrize("duplicates", ["sum", "last", "mean"])
@pytest.mark.parametrize("both", ["mean", "sum", "directed"])
def test_the_rules_agree_with_a_plain_reference(duplicates, both):
    random = np.random.default_rng(0)
    sources, targets, weights = *random.integers(0, 12, (2, 150)), random.integers(-3, 4, 150)
    listed = {}
    for source, target, weight in zip(sources, targets, weights, strict=True):
        listed.setdefault((source, target), []).append(weight)
    merge = {"sum": np.sum, "mean": np.mean, "last": lambda weights: weights[-1]}
    expected = np.zeros((12, 12))
    for source, target in listed:
        ways = {(source, target)} if both == "directed" else {(source, target), (target, source)}
        weight = merge.get(both, np.sum)([merge[duplicates](listed[way]) for way in ways if way in listed])
        for way in ways:
            expected[way] = weight

    options = {"directed": True} if both == "directed" else {"reciprocal": both}
    with nullcontext() if both == "directed" else pytest.warns(UserWarning, match="negative one way"):
        graph = Graph.from_edges(sources, targets, weights, duplicates=duplicates, **options)
    assert isinstance(graph.adjacency, sp.csr_array)
    assert graph.adjacency.has_canonical_format
    assert graph.adjacency.nnz == np.count_nonzero(expected)
    np.testing.assert_allclose(graph.adjacency.toarray(), expected)
    assert (
        graph.n_edges
        == len(graph.to_frame())
        == np.count_nonzero(expected if both == "directed" else np.triu(expected))
    )


def test_listing_an_edge_once_or_both_ways_gives_one_graph():
    assert edges(Graph.from_edges([1, 2, 2], [2, 1, 3])) == [(1, 2, 1), (2, 3, 1)]


def test_repeats_and_opposite_signs_are_reported(save):
    assert edges(Graph.from_edges([1, 1], [2, 2])) == [(1, 2, 2)]
    with pytest.warns(UserWarning, match="1 duplicate row, .* from 'ann' to 'bob'") as caught:
        assert edges(read_edges(save(CLEAN + "ann,bob,1\n")))[0] == ("ann", "bob", 2.5)
    assert caught[0].filename == __file__
    with pytest.raises(ValueError, match="line 5: the edge from 'ann' to 'bob' occurs again"):
        read_edges(save(CLEAN + "ann,bob,1\n"), duplicates="error")
    with pytest.warns(UserWarning, match="1 edge is negative one way .* from 2 to 1"):
        graph = Graph.from_edges([1, 2], [2, 1], [1, -1])
    assert (graph.node_ids.tolist(), graph.n_edges) == ([1, 2], 0)


@pytest.mark.parametrize("convert", [np.array, sp.csr_array, sp.coo_matrix, np.ndarray.tolist])
def test_a_matrix_keeps_its_order_and_is_copied(convert):
    matrix = convert(np.array([[0.0, 2, 0], [0, 5, 0], [0, 0, 0]]))
    graph = pickle.loads(pickle.dumps(Graph(matrix, ["z", "a", "m"])))
    assert graph.adjacency.toarray().tolist() == [[0, 2, 0], [2, 5, 0], [0, 0, 0]]
    assert graph.node_ids.tolist() == ["z", "a", "m"]
    assert sp.coo_array(matrix).nnz == 2
    assert repr(graph) == "<Graph: 3 nodes, 2 edges, weights 2 to 5>"


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Graph(np.ones((3, 2))), "square .*from_edges"),
        (lambda: Graph([[0, np.nan], [1, 0]]), "row 0, column 1: .*NaN"),
        (lambda: Graph(np.eye(2), ["a"]), "1 node ids, but"),
        (lambda: Graph(np.eye(2), ["a", "a"]), "'a' occurs twice"),
        (lambda: Graph.from_edges([1], ["1"]), "mix integers and text"),
        (lambda: Graph.from_edges([1, 2], [1]), "differ in length"),
        (lambda: Graph.from_edges([1, None], [1, 2]), "position 1: the source id is missing"),
        (lambda: Graph.from_edges([1], [2], reciprocal="max"), "reciprocal must be"),
        (lambda: Graph.from_edges([1, 2], [2, 1], [1e308, 1e308], reciprocal="sum"), "more than float64"),
    ],
)
def test_bad_arguments(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_frames_and_parquet(save, tmp_path):
    frame = pd.read_csv(save(CLEAN))[["weight", "target", "source"]]
    frame.to_parquet(tmp_path / "edges.parquet")
    assert edges(Graph.from_frame(frame)) == edges(Graph.from_frame(pl.from_pandas(frame))) == EDGES
    assert edges(Graph.from_frame(frame.set_index(["source", "target"]))) == EDGES
    assert edges(read_edges(tmp_path / "edges.parquet")) == EDGES
    assert edges(read_edges(save(gzip.compress(CLEAN.encode()), "edges.csv.gz"))) == EDGES


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        BODY,
        *(text.replace(",", sep) for text in (CLEAN, BODY) for sep in ("\t", "  ", "::")),
        *(text.replace(",", sep).replace(".", ",") for text in (CLEAN, BODY) for sep in "; "),
        *(CLEAN.replace("\n", end) for end in ("\r\n", "\n\n", "\n# a,b,1\n", "\n% a,b,1\n")),
        "\ufeff" + CLEAN,
        "% sym signed\n% 3 3 3\n" + BODY.replace(",", " "),
        "Friends\n\nFrom,To,Sign\n" + BODY,
        "# Directed graph\n# FromNodeId\tToNodeId\tSign\n" + BODY.replace(",", "\t"),
        "node_1,node_2,weight\n" + BODY,
        BODY.replace("\n", ",1289241911.72836\n"),
        BODY.replace("\n", ",7\n"),
        "time,Weight,Type,TARGET,Source\n5,1.5,x,bob,ann\n6,2,x,cy,bob\nsoon,-3,x,ann,cy\n",
        ',src,dst,w\n0,"ann",bob,1.5\n1,bob,cy,2\n2,cy,ann,-3\n',
    ],
)
def test_reads_like_the_clean_file(save, text):
    assert edges(read_edges(save(text))) == EDGES


@pytest.mark.parametrize(
    "text", ["1 2 1289241911\n", "1,2,2024-01-05\n", "u,v,year\n1,2,1999\n", "1 2\n% a b\n"]
)
def test_times_and_comments_are_no_weights(save, text):
    assert edges(read_edges(save(text))) == [(1, 2, 1)]


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("7 1\n1 1000000000000\n-5 1\n", [-5, 1, 7, 10**12]),
        ("7 1\n1 007\n", ["007", "1", "7"]),
        ('NA,=1+1\n"Zoë, ""Z""",NA\n', ["=1+1", "NA", 'Zoë, "Z"']),
        (f"1 {2**63}\n", ["1", str(2**63)]),
        ("u v\nw x\n", ["u", "v", "w", "x"]),
        ("node1,node2\nnode3,node4\n", ["node1", "node2", "node3", "node4"]),
        ("source,pump\npump,target\n", ["pump", "source", "target"]),
        ("ann,bob\nsource,target\nsource,bob\ntarget,ann\n", ["ann", "bob", "source", "target"]),
    ],
)
def test_ids_are_kept_exactly_and_no_row_is_lost(save, text, ids):
    graph = read_edges(save(text))
    assert (graph.node_ids.tolist(), graph.n_edges) == (ids, text.count("\n"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "\ncy,dee,much\n", "line 6: the value 'much' .* weight option"),
        (CLEAN + "cy,,1\n", "line 5: the target id is missing"),
        (CLEAN + "cy,dee,1,2\n", "line 5: too many fields.* one edge"),
        ("from,to\nann,bob\nfrom,to\n", "line 3: the header occurs again"),
        ((CLEAN + "Zoë,cy,1\n").encode("cp1252"), "line 5: .* encoding option"),
        ("from,to,sign,score\n1,2,3,4\n", "line 1: cannot tell .* the weight"),
        ("% bip unweighted\n1 1\n1 2\n", "bipartite"),
        ("0 1 0 1 1\n" * 5, "line 1: these 5 columns look like a table or a matrix"),
        ("1 2 3\n2 1\n3 1 4 5\n4 3\n", "too (many|few) fields"),
        ("source,target\n", "no rows"),
        ("%%MatrixMarket matrix coordinate real general\n2 3 1\n1 1 1\n", "2 x 3, but a graph's is square"),
    ],
)
def test_names_the_line_and_the_cause(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_edges(save(content))


@pytest.mark.parametrize(
    ("text", "message", "options", "n_edges"),
    [
        ("from,to,distance\n1,2,30\n", "column 'distance' for weights", {"weight": False}, 1),
        ("4 3\n1 2\n2 3\n3 4\n", "Line 1 .* numbers of nodes and edges", {"header": True}, 3),
        ("who,whom\na,b\na,c\na,d\nb,c\nb,d\nc,d\n", "Line 1 .* occur nowhere else", {"header": True}, 6),
        ("ann,bob\nfrom,to\nbob,ann\n", "Skipped line 1 as a title", {"header": False}, 2),
        ("1 2\n\uff12 3\n", "Line 2 .* are two nodes", {"id_type": str}, 2),
        ("1 2.0\n2 3.0\n", "Line 1 .* 1 and 1.0 are two nodes", {"id_type": str}, 2),
        ("1 2\n#more edges\n2 3\n3 4\n", "Line 2 .* comment needs a space", {"id_type": str}, 4),
    ],
)
def test_doubts_are_voiced_until_an_option_settles_them(save, text, message, options, n_edges):
    with pytest.warns(UserWarning, match=message):
        read_edges(save(text))
    assert read_edges(save(text), **options).n_edges == n_edges


def test_options(save):
    path = save("a;b;c\n1.234;1;2\n".encode("utf-16"))
    graph = read_edges(
        path, source=2, target="b", weight="a", id_type="str", directed=True, decimal=",", encoding="utf-16"
    )
    assert edges(graph) == [("2", "1", 1234)]
    assert read_edges(save("from to\nto fro\n"), header=False).n_edges == 2
    with pytest.raises(ValueError, match="line 2: the node id '007' is not a plain integer"):
        read_edges(save("7 1\n1 007\n"), id_type=int)


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
def test_matrix_market_agrees_with_scipy_and_keeps_lone_nodes(tmp_path, symmetry):
    matrix = sp.coo_array([[1.5, 0, -2], [0, 0, 0], [-2, 0, 0]])
    scipy.io.mmwrite(tmp_path / "a.mtx", matrix, symmetry=symmetry)
    graph = read_edges(tmp_path / "a.mtx", reciprocal="sum" if symmetry == "symmetric" else "mean")
    np.testing.assert_array_equal(graph.adjacency.toarray(), matrix.toarray())
    assert graph.node_ids.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["a.graph", "a.txt"])
@pytest.mark.parametrize(
    ("text", "n_nodes", "expected"),
    [
        ("4 4\n2 4\n1 3\n2 4\n1 3\n", 4, SQUARE),  # as even as an edge list
        ("% a square\r\n5 4\r\n2 4\r\n1 3\r\n% more\r\n2 4\r\n1 3\r\n\r\n", 5, SQUARE),
        ("4 2\n3\n\n1 4\n3", 4, [(1, 3, 1), (3, 4, 1)]),
        ("3 2 001\n2 7\n1 7 3 5\n2 5\n", 3, [(1, 2, 7), (2, 3, 5)]),
    ],
)
def test_metis_files_are_known_by_their_content(save, monkeypatch, name, text, n_nodes, expected):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 16)
    graph = read_edges(save(text, name), reciprocal="sum")
    assert (graph.n_nodes, edges(graph)) == (n_nodes, expected)


@pytest.mark.parametrize("text", ["2 1 11 2\n9 9 2 4\n8 8 1 4\n", "2 1 11 0\n9 2 4\n8 1 4\n"])
def test_metis_node_weights_are_not_taken_for_neighbours(save, text):
    with pytest.warns(UserWarning, match="METIS graph gives its nodes"):
        assert edges(read_edges(save(text))) == [(1, 2, 4)]


def test_a_folder_of_edges_and_json_lines(save, tmp_path):
    save("source,target,weight\nann,bob,1.5\n", "a.csv")
    save(
        '{"target": "cy", "source": "bob", "weight": 2}\n{"source": "cy", "target": "ann", "weight": -3}', "b"
    )
    assert edges(read_edges(tmp_path)) == EDGES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("4 3\n2\n1 3\n", "line 1: .* has lines for 3 nodes"),
        ("3 3\n2\n1 3\n2\n", "line 1: .* call for 6 numbers"),
        ("3 2\n2\n1 9\n2\n", "line 3: .* from 1 to 3"),
        ("3 2\n3\n1 3\n2\n", "line 1: .* both of its ends"),
    ],
)
def test_a_damaged_metis_file_is_refused(save, text, message):
    with pytest.raises(ValueError, match=message) as caught:
        read_edges(save(text, "a.graph"))
    assert "METIS" in str(caught.value)
    with pytest.raises(ValueError, match=r"too few fields|too many fields|only one column"):
        read_edges(save(text, "a.txt"))


@pytest.mark.parametrize("name", ["a.graph", "a.txt"])
def test_an_edge_list_that_starts_like_metis_is_still_an_edge_list(save, name):
    assert edges(read_edges(save("3 3\n1 2\n2 3\n1 3\n", name), header=False)) == [
        (1, 2, 1),
        (1, 3, 1),
        (2, 3, 1),
        (3, 3, 1),
    ]


@pytest.mark.parametrize(
    ("name", "n_nodes", "n_rows", "weights"),
    [
        ("email-eu-core/email-Eu-core.txt", 1005, 25_571, (1, 1)),
        ("bitcoin-signed/soc-sign-bitcoinotc.csv.gz", 5881, 35_592, (-10, 10)),
        ("epinions-signed/soc-sign-epinions.txt.gz", 131_828, 841_372, (-1, 1)),
        ("small-signed/highlandtribes.txt", 16, 58, (-1, 1)),
        ("metis-mdual/mdual.graph.xz", 258_569, 2 * 513_132, (1, 1)),
    ],
)
def test_published_files(data_dir, name, n_nodes, n_rows, weights):
    graph = read_edges(data_dir / name, directed=True)
    assert (graph.n_nodes, graph.n_edges, graph.node_ids.dtype) == (n_nodes, n_rows, np.int64)
    assert (graph.adjacency.data.min(), graph.adjacency.data.max()) == weights


def test_a_square_frame_keeps_its_labels_and_they_must_agree():
    frame = pd.DataFrame([[0, 2], [2, 0]], index=["b", "a"], columns=["b", "a"])
    for labelled in (frame, frame.reset_index(drop=True), frame.set_axis([0, 1], axis=1)):
        assert edges(Graph(labelled)) == [("b", "a", 2)]
    assert edges(Graph(pd.DataFrame(frame.to_numpy(), [7, 5], ["7", "5"]))) == [(7, 5, 2)]
    for crossed in (frame[["a", "b"]], pd.crosstab(np.array([0, 1]), np.array([1, 2]))):
        with pytest.raises(ValueError, match=r"Row 0 of the adjacency is .*, but column 0 is"):
            Graph(crossed)
