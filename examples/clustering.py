"""Cluster scikit-learn's handwritten digits, as points and as a graph. Nothing is downloaded.

It leaves digits.csv and digits.model in the current folder. Then try the command:

    parlearn cluster digits.csv -k 10 --drop target -o labels.csv --plot digits.png
"""

from sklearn.datasets import load_digits
from sklearn.metrics import adjusted_rand_score

import parlearn
from parlearn.cluster import KMeans, SpectralClustering
from parlearn.graph import Graph
from parlearn.neighbors import kneighbors_graph

digits = load_digits(as_frame=True)
digits.frame.to_csv("digits.csv", index_label="id")
train, new = digits.data[:1500], digits.data[1500:]
truth, new_truth = digits.target[:1500], digits.target[1500:]

print("Agreement with the true digits (1 is perfect, 0 is chance)")
kmeans = KMeans(10, random_state=0).fit(train)
print(f"k-means: {adjusted_rand_score(truth, kmeans.labels_):.2f}")

spectral = SpectralClustering(10, random_state=0).fit(train)  # follows chains of similar images
print(f"spectral: {adjusted_rand_score(truth, spectral.labels_):.2f}")

spectral.save("digits.model")
labels = parlearn.load("digits.model").predict(new)
print(f"spectral, on new images: {adjusted_rand_score(new_truth, labels):.2f}")

# A graph keeps its own node ids. For a file of edges, use parlearn.graph.read_edges.
graph = Graph(kneighbors_graph(train, 10), node_ids=[f"image {row}" for row in train.index])
labels = SpectralClustering(10, random_state=0).fit_predict(graph)
print(f"spectral, on a graph: {adjusted_rand_score(truth, labels):.2f}")
print("With image 0 are", ", ".join(graph.node_ids[labels == labels[0]][1:5]))
