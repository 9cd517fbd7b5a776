// Instantiates much of the standard library, to make some megabytes of IR that is typical of C++.
#include <algorithm>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <regex>
#include <set>
#include <sstream>
#include <string>
#include <unordered_map>
#include <vector>

template <class Key> std::string summary(std::vector<Key> keys) {
  std::map<Key, std::string> names;
  std::unordered_map<Key, std::shared_ptr<Key>> boxes;
  std::multiset<Key> bag(keys.begin(), keys.end());
  std::deque<Key> queue(keys.begin(), keys.end());
  std::stable_sort(keys.begin(), keys.end(), std::greater<>());
  std::sort(queue.begin(), queue.end());
  std::ostringstream out;
  for (const Key &key : keys) {
    out << key << bag.count(key);
    names[key] = out.str();
    boxes[key] = std::make_shared<Key>(key);
    queue.insert(queue.begin() + queue.size() / 2, key);
  }
  return names.begin()->second + std::to_string(boxes.size());
}

template std::string summary(std::vector<short>);
template std::string summary(std::vector<int>);
template std::string summary(std::vector<long long>);
template std::string summary(std::vector<double>);
template std::string summary(std::vector<std::string>);

std::string replaced(const std::string &text, const std::string &pattern) {
  return std::regex_replace(text, std::regex(pattern), "[$&]");
}
