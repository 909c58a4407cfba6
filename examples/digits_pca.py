"""Draw the principal components of scikit-learn's handwritten digits, and their spectrum.

It needs matplotlib, downloads nothing, and leaves digits_pca.png in the current folder.
"""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.datasets import load_digits

from parlearn.decomposition import PCA

X = load_digits().data
model = PCA().fit(X)
shares = model.explained_variance_ratio_
enough = PCA(0.9).fit(X).n_components_
print(f"{enough} of the {len(shares)} components explain 90% of the variance")

figure = Figure(figsize=(11, 4.6), layout="constrained")
left, right = figure.subfigures(1, 2, wspace=0.04)

left.suptitle("The first components: red adds ink, blue removes it")
first, *others = left.subplots(3, 4, subplot_kw={"xticks": [], "yticks": []}).flat
first.imshow(model.mean_.reshape(8, 8), cmap="Greys")
first.set_title("mean", fontsize=10)
for number, axes in enumerate(others):
    axes.imshow(model.components_[number].reshape(8, 8), cmap="RdBu_r", vmin=-0.45, vmax=0.45)
    axes.set_title(f"{number + 1}: {shares[number]:.1%}", fontsize=10)

right.suptitle("The share of the variance that they explain")
axes = right.subplots()
numbers = np.arange(1, len(shares) + 1)
axes.bar(numbers, shares, label="each component")
axes.plot(numbers, shares.cumsum(), color="black", label="all up to it")
axes.plot(enough, shares[:enough].sum(), "o", color="tab:red", label=f"90% takes {enough}")
axes.set(xlabel="component", xlim=(0, len(shares) + 1), ylim=(0, 1.02))
axes.yaxis.set_major_formatter(PercentFormatter(1))
axes.legend(loc="center right", frameon=False)

figure.savefig("digits_pca.png", dpi=110)
print("Wrote digits_pca.png")
