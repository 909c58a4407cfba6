# `mkdocs build --strict` writes the site to build/site, and `mkdocs serve` shows it. It loads nothing from other hosts.
site_name: parlearn
site_description: Parallel recommenders, clustering and linear models, with a C++ core and scikit-learn's conventions
site_dir: build/site
use_directory_urls: false  # so that the pages also open as local files

theme:
  name: material
  font: false
  palette: {primary: blue grey, accent: blue}
  features: [navigation.tabs, navigation.footer, navigation.prune, content.code.copy]
extra: {generator: false}
extra_css: [site.css]

validation: {omitted_files: warn, absolute_links: warn, unrecognized_links: warn, anchors: warn}

markdown_extensions:
  - admonition
  - tables
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # the same anchors as on GitHub

hooks: [scripts/docs/hooks.py]  # adds the two references and the examples

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            allow_inspection: false  # reads the sources, so nothing has to be compiled
            docstring_style: numpy
            docstring_options: {warnings: false}
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 1
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false

nav:
  - Start:
      - Overview: index.md
      - installing.md
      - choosing.md
      - command-line.md
      - data.md
      - Moving from:
          - scikit-learn: scikit-learn.md
          - implicit: from-implicit.md
          - Surprise: from-surprise.md
          - LIBMF: from-libmf.md
  - Recommending:
      - recommending.md
      - shop.md
      - catalogs.md
      - events.md
      - evaluation.md
      - report.md
      - Models:
          - auto-recommender.md
          - robirank.md
          - implicit-als.md
          - item-models.md
          - matrix-factorization.md
          - bayesian-mf.md
          - ranking-with-features.md
  - Other models:
      - Clusters and neighbours: [segments.md, kmeans.md, spectral.md, neighbors.md]
      - Decompositions: [pca.md, nmf.md, eigensolver.md]
      - Linear models: [linear-models.md, lasso.md, logistic-regression.md, svm.md]
      - kernel-svm.md
      - Word vectors: [word-vectors.md, corpus.md, wordrank.md]
      - Topic models: topics.md
  - Deploying:
      - serving.md
      - model-files.md
      - cpp.md
      - many-machines.md
      - checkpoints.md
      - limits.md
  - Benchmarks:
      - Method and summary: benchmarks.md
      - Recommending: benchmarks-recommending.md
      - Clustering: benchmarks-clustering.md
      - Linear models: benchmarks-linear.md
      - Word vectors: benchmarks-words.md
      - Topic models: benchmarks-topics.md
      - Many machines: benchmarks-many-machines.md
  - Contributing:
      - development.md
      - architecture.md
      - testing.md
