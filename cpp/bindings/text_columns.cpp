// Columns of text, passed as the offsets and bytes of an Arrow string array.
#include <limits>

#include "bindings.hpp"
#include "events/dates.hpp"
#include "events/text_dictionary.hpp"

namespace parlearn::bindings {
namespace {

Indices encode_texts(detail::TextDictionary& dictionary, const Indices& offsets, const Array<std::uint8_t>& bytes) {
  Indices codes(offsets.size() - 1);
  std::int32_t* written = codes.mutable_data();
  without_gil([&] { dictionary.encode(span_of(offsets), bytes.data(), written); });
  return codes;
}

// Gives the offsets and bytes of the sorted strings, and turns `codes` into places among them.
py::tuple sort_texts(detail::TextDictionary& dictionary, Indices codes, int n_jobs) {
  const RunContext context = make_context(n_jobs);
  const Span<std::int32_t> rows(codes.mutable_data(), codes.size());
  detail::SortedTexts sorted = without_gil([&] {
    detail::Run run(context);
    detail::SortedTexts texts = dictionary.take_sorted(run);
    run.for_ranges(rows.size(), 1 << 16, [&](std::int64_t begin, std::int64_t end, int /*thread*/) {
      for (std::int64_t row = begin; row < end; ++row) rows[row] = texts.places.at(rows[row]);
    });
    return texts;
  });
  return py::make_tuple(to_array(std::move(sorted.offsets)), to_array(std::move(sorted.bytes)));
}

// Gives microseconds, with NumPy's NaT where a string is no date.
Array<std::int64_t> parse_dates(const Indices& offsets, const Array<std::uint8_t>& bytes, detail::DateOrder order) {
  const Span<const std::int32_t> ends = span_of(offsets);
  const auto* text = reinterpret_cast<const char*>(bytes.data());
  Array<std::int64_t> instants(offsets.size() - 1);
  std::int64_t* written = instants.mutable_data();
  without_gil([&] {
    for (std::int64_t row = 0; row + 1 < ends.size(); ++row) {
      const std::string_view cell(text + ends[row], ends[row + 1] - ends[row]);
      written[row] = detail::parse_date(cell, order).value_or(std::numeric_limits<std::int64_t>::min());
    }
  });
  return instants;
}

}  // namespace

void bind_text_columns(py::module_& module) {
  py::class_<detail::TextDictionary>(module, "TextDictionary")
      .def(py::init<>())
      .def("encode", &encode_texts)
      .def("take_sorted", &sort_texts);
  py::enum_<detail::DateOrder>(module, "DateOrder")
      .value("ymd", detail::DateOrder::kYearMonthDay)
      .value("dmy", detail::DateOrder::kDayMonthYear)
      .value("mdy", detail::DateOrder::kMonthDayYear);
  module.def("parse_dates", &parse_dates);
}

}  // namespace parlearn::bindings
