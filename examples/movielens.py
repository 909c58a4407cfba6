"""From MovieLens's ratings.csv to a tuned model and its lists.

Download ml-latest-small from https://grouplens.org/datasets/movielens/, then:

    python movielens.py ml-latest-small/ratings.csv
"""

import sys

import parlearn
from parlearn.recommend import RoBiRank, evaluate, read_interactions

# Most of these users rate in one sitting, so few span a cut in time. Hold out each one's last rating instead.
train, test = read_interactions(sys.argv[1]).split(by="last")
model = RoBiRank(random_state=0).fit(train)  # tunes itself on a part of train
print("Chosen settings:", model.best_params_)
print(evaluate(model, test, k=10))  # beside a list of the most popular films

print("For a new user who liked Star Wars and The Matrix:", model.recommend_for([260, 2571], n=5), sep="\n")
print("Most like Toy Story:", model.similar_items(1, n=5), sep="\n")

model.partial_fit(test).save("movielens.model")  # now it has seen every rating
print("For user 1:", parlearn.load("movielens.model").recommend(1, n=5), sep="\n")
