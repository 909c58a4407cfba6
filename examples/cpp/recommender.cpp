// recommender train EVENTS MODEL    Each line of EVENTS is a user, an item and a count of plays, with spaces between.
// recommender serve MODEL USER...   Prints each user's ten best items, from a model saved here or in Python.
#include <charconv>
#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "parlearn/model_file.hpp"
#include "parlearn/robirank.hpp"

namespace {

// A column of ids as the library takes it: each event's index, and the id that each index stands for.
struct IdColumn {
  std::vector<std::int32_t> indices;
  std::vector<std::string> ids;
  std::unordered_map<std::string, std::int32_t> index_of;

  void append(const std::string& id) {
    const auto [entry, is_new] = index_of.try_emplace(id, static_cast<std::int32_t>(ids.size()));
    if (is_new) ids.push_back(id);
    indices.push_back(entry->second);
  }
};

parlearn::Recommender train(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  IdColumn users;
  IdColumn items;
  std::vector<float> plays;
  for (std::string line; std::getline(file, line);) {
    std::string user;
    std::string item;
    float count = 0;
    if (!(std::istringstream(line) >> user >> item >> count)) {
      throw std::runtime_error("line " + std::to_string(plays.size() + 1) + " is not a user, an item and a count");
    }
    users.append(user);
    items.append(item);
    plays.push_back(count);
  }

  parlearn::RoBiRankOptions options;
  options.n_factors = 16;
  return parlearn::fit_robirank(
      {{users.indices, items.indices, plays}, parlearn::IdMap(users.ids), parlearn::IdMap(items.ids)}, options);
}

// A model keeps the kind of id that it was trained with, text or integers.
std::int32_t index_of(const parlearn::IdMap& ids, const std::string& id) {
  if (ids.is_text()) return ids.find(id);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(id.data(), id.data() + id.size(), number);
  if (error != std::errc() || end != id.data() + id.size()) {
    throw std::invalid_argument("this model's ids are integers, and '" + id + "' is not one");
  }
  return ids.find(number);
}

std::string id_at(const parlearn::IdMap& ids, std::int32_t index) {
  return ids.is_text() ? std::string(ids.text(index)) : std::to_string(ids.integer(index));
}

void serve(const parlearn::Recommender& model, const std::vector<std::string>& users) {
  for (const std::string& user : users) {
    const std::vector<std::int32_t> query = {index_of(model.user_ids(), user)};  // an unknown user gets popular items
    for (const std::int32_t item : model.recommend(query).items) {
      std::cout << user << '\t' << id_at(model.item_ids(), item) << '\n';
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 3 && words[0] == "train") {
    parlearn::save(train(words[1]), words[2]);
  } else if (words.size() >= 3 && words[0] == "serve") {
    serve(parlearn::load(words[1]), {words.begin() + 2, words.end()});
  } else {
    std::cerr << "usage: recommender train EVENTS MODEL | recommender serve MODEL USER...\n";
    return 2;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "recommender: " << error.what() << '\n';
  return 1;
}
