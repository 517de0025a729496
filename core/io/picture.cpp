#include "axcheck/io/picture.h"

#include <fmt/ranges.h>

#include "axcheck/io/markup.h"
#include "axcheck/ir/text.h"

namespace axcheck {
namespace {

constexpr int kCharWidth = 8;
constexpr int kBoxHeight = 42;
constexpr int kRowHeight = 76;
constexpr int kGap = 24;
constexpr size_t kLongestLine = 56;

/// A node, an output, or a place kept free for an edge that crosses a row.
struct Box {
  std::string heading;
  std::string detail;
  std::string_view style;
  std::vector<size_t> sources;
  int row = 0;
  int centre = 0;
  /// What it moves, as a share of the most that any node does.
  double weight = 0;
  std::string note;

  int width() const {
    return style.empty() ? 0 : static_cast<int>(std::max(heading.size(), detail.size())) * kCharWidth + kGap;
  }
  int top() const { return kRowHeight * row + 2 * kGap; }
};

std::string shortened(const std::string& text) {
  return text.size() <= kLongestLine ? text : text.substr(0, kLongestLine - 3) + "...";
}

std::string_view style_of(const Op& op) {
  if (is_source(op)) return "source";
  if (is<Opaque>(op)) return "opaque";
  return moves_data(op) ? "moves" : is_view(op) ? "view" : "computes";
}

std::string heading_of(const Node& node) {
  if (const auto* input = node.as<Input>()) return input->name;
  if (const auto* opaque = node.as<Opaque>()) return opaque->type;
  const std::string attributes = attributes_text(node.op, TextStyle::brief);
  return fmt::format("{}{}{}", name_of(node.op), attributes.empty() ? "" : " ", attributes);
}

void mark_movement(const Panel& panel, std::vector<Box>& boxes) {
  const int64_t most = panel.bytes.empty() ? 0 : std::ranges::max(panel.bytes);
  for (size_t i = 0; i < panel.bytes.size(); ++i) {
    if (panel.bytes[i] == 0) continue;
    boxes[i].weight = static_cast<double>(panel.bytes[i]) / static_cast<double>(most);
    boxes[i].detail += fmt::format(", {} bytes", panel.bytes[i]);
  }
  for (const auto& [node, note] : panel.notes) boxes[node].note = note;
}

std::vector<Box> boxes_of(const Panel& panel) {
  const Graph& graph = *panel.graph;
  std::vector<Box> boxes;
  for (const Node& node : graph.nodes) {
    const std::string_view style = panel.marked == boxes.size() ? "fault" : style_of(node.op);
    Box box{shortened(heading_of(node)), shortened(fmt::format("{}", fmt::join(node.results, ", "))), style};
    for (const Value input : node.inputs) box.sources.push_back(input.node);
    boxes.push_back(std::move(box));
  }
  mark_movement(panel, boxes);
  for (size_t i = 0; const Output& output : graph.outputs) {
    boxes.push_back({shortened(output.name.empty() ? fmt::format("output {}", i) : output.name),
                     format_as(graph.type(output.value)),
                     "source",
                     {output.value.node}});
    ++i;
  }
  std::vector<int> first_reader(boxes.size(), INT32_MAX);
  for (Box& box : boxes) {
    for (const size_t source : box.sources) box.row = std::max(box.row, boxes[source].row + 1);
    for (const size_t source : box.sources) first_reader[source] = std::min(first_reader[source], box.row);
  }
  for (size_t i = 0; i < boxes.size(); ++i) {
    if (boxes[i].sources.empty() && first_reader[i] != INT32_MAX) boxes[i].row = first_reader[i] - 1;
  }
  return boxes;
}

/// Leads each long edge through one free place in every row that it crosses. Edges from one node share those places.
void route_edges(std::vector<Box>& boxes) {
  std::vector<std::vector<size_t>> routes(boxes.size());
  for (size_t i = 0; i < routes.size(); ++i) {
    for (size_t k = 0; k < boxes[i].sources.size(); ++k) {
      std::vector<size_t>& route = routes[boxes[i].sources[k]];
      if (route.empty()) route.push_back(boxes[i].sources[k]);
      while (boxes[route.back()].row + 1 < boxes[i].row) {
        boxes.push_back({.sources = {route.back()}, .row = boxes[route.back()].row + 1});
        route.push_back(boxes.size() - 1);
      }
      boxes[i].sources[k] = route[boxes[i].row - 1 - boxes[route[0]].row];
    }
  }
}

/// Centres each row, with its boxes in the order of their sources. Returns the width.
int arrange(std::vector<Box>& boxes) {
  std::vector<std::vector<Box*>> rows(std::ranges::max(boxes, {}, &Box::row).row + 1);
  for (Box& box : boxes) rows[box.row].push_back(&box);
  int widest = 0;
  for (std::vector<Box*>& row : rows) {
    int width = 0;
    for (Box* box : row) {
      for (const size_t source : box->sources)
        box->centre += boxes[source].centre / static_cast<int>(box->sources.size());
      if (box->sources.empty()) box->centre = INT32_MAX;
      width += box->width() + kGap;
    }
    std::ranges::stable_sort(row, {}, &Box::centre);
    for (int left = -width / 2; Box* box : row) {
      box->centre = left + (box->width() + kGap) / 2;
      left += box->width() + kGap;
    }
    widest = std::max(widest, width);
  }
  return widest;
}

std::string draw_box(const Box& box, std::span<const Box> boxes) {
  std::string svg;
  for (int i = 0, count = static_cast<int>(box.sources.size()); i < count; ++i) {
    const Box& source = boxes[box.sources[i]];
    const int x = box.centre + box.width() * (2 * i + 1 - count) / (2 * count);
    const int y = source.top() + kBoxHeight;
    svg += fmt::format("<path d='M{0},{1} C{0},{2} {3},{2} {3},{4}{5}'/>\n", source.centre, y, (y + box.top()) / 2, x,
                       box.top(), box.style.empty() ? fmt::format(" v{}", kBoxHeight) : "");
  }
  if (box.style.empty()) return svg;
  constexpr double kWidestBorder = 14;
  const std::string border =
      box.weight == 0 ? "" : fmt::format(" style='stroke:#d95f02;stroke-width:{:.1f}'", 2 + kWidestBorder * box.weight);
  return svg + fmt::format(
                   "<g>{10}<rect class='{0}' x='{1}' y='{2}' width='{3}' height='{4}' rx='6'{11}/>\n"
                   "<text x='{5}' y='{6}'>{7}</text><text class='type' x='{5}' y='{8}'>{9}</text></g>\n",
                   box.style, box.centre - box.width() / 2, box.top(), box.width(), kBoxHeight, box.centre,
                   box.top() + 18, xml_text(box.heading), box.top() + 34, xml_text(box.detail),
                   box.note.empty() ? "" : fmt::format("<title>{}</title>", xml_text(box.note)), border);
}

}  // namespace

std::string draw_svg(std::span<const Panel> panels) {
  std::string body;
  int width = 0;
  int height = 0;
  for (const Panel& panel : panels) {
    std::vector<Box> boxes = boxes_of(panel);
    route_edges(boxes);
    const std::string title = shortened(panel.title);
    const int panel_width = std::max(arrange(boxes), static_cast<int>(title.size()) * kCharWidth) + kGap;
    body += fmt::format("<g transform='translate({})'><text class='title' y='{}'>{}</text>\n", width + panel_width / 2,
                        kGap, xml_text(title));
    for (const Box& box : boxes) {
      body += draw_box(box, boxes);
      height = std::max(height, box.top() + kBoxHeight + kGap);
    }
    body += "</g>\n";
    width += panel_width;
  }
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}'>\n<style>"
      "text{{font:13px monospace;text-anchor:middle}} .type{{fill:#555}} .title{{font-weight:bold}} "
      "path{{fill:none;stroke:#666}} g rect{{stroke:#666;paint-order:stroke;stroke-width:2}} .source{{fill:#fff}} "
      ".moves{{fill:#ffe0a3}} "
      ".view{{fill:#e3f1dd}} "
      ".computes{{fill:#dbe9f8}} .opaque{{fill:#e4e4e4}} g .fault{{fill:#ffd0d0;stroke:#c00;stroke-width:3}}"
      "</style>\n<rect width='100%' height='100%' fill='#fff'/>\n{2}</svg>\n",
      width, height, body);
}

}  // namespace axcheck
