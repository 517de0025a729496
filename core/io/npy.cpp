#include "axcheck/io/npy.h"

#include <fmt/ranges.h>

#include "axcheck/eval/fold.h"
#include "axcheck/ir/infer.h"
#include "axcheck/ir/mapping.h"
#include "axcheck/ir/scanner.h"

namespace axcheck {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";

constexpr std::array<std::pair<std::string_view, DType>, 10> kCodes{{
    {"f2", DType::f16},
    {"f4", DType::f32},
    {"f8", DType::f64},
    {"i1", DType::i8},
    {"u1", DType::u8},
    {"i2", DType::i16},
    {"u2", DType::u16},
    {"i4", DType::i32},
    {"i8", DType::i64},
    {"b1", DType::boolean},
}};

struct Header {
  Type type;
  bool big_endian = false;
  bool fortran_order = false;
};

Status read_entry(Scanner& in, Header& header) {
  const std::string key = AX_TRY(in.quoted());
  AX_TRY(in.expect(":"));
  if (key == "fortran_order") {
    header.fortran_order = AX_TRY(in.word()) == "True";
    return {};
  }
  if (key == "shape") {
    return in.list("(", ")", [&]() -> Status {
      if (header.type.rank() == kMaxRank) return invalid("the rank is above {}", kMaxRank);
      header.type.shape.emplace_back(AX_TRY(in.integer()));
      return {};
    });
  }
  const std::string code = AX_TRY(in.quoted());
  const auto* found =
      std::ranges::find_if(kCodes, [&](const auto& entry) { return code.size() == 3 && code.ends_with(entry.first); });
  if (found == kCodes.end()) return invalid("element type {:?} is not supported", code);
  header.type.dtype = found->second;
  header.big_endian = code.starts_with('>');
  return {};
}

/// Takes the header off the front of `bytes`.
Result<Header> take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kMagic) || bytes.size() < kMagic.size() + 6) return invalid("this is not a .npy file");
  const size_t length_bytes = bytes[kMagic.size()] == 1 ? 2 : 4;
  bytes.remove_prefix(kMagic.size() + 2);
  size_t length = 0;
  for (size_t i = 0; i < length_bytes; ++i) length |= size_t{static_cast<uint8_t>(bytes[i])} << 8 * i;
  if (bytes.size() < length_bytes + length) return invalid("the file is truncated");
  Scanner in(bytes.substr(length_bytes, length));
  bytes.remove_prefix(length_bytes + length);
  Header header;
  AX_TRY(in.list("{", "}", [&] { return read_entry(in, header); }));
  if (!header.type.is_modelled()) return invalid("the header names no element type");
  AX_TRY(check_size(header.type.shape));
  return header;
}

}  // namespace

Result<Tensor> decode_npy(std::string_view bytes) {
  AX_TRY(check_is_fetched(bytes));
  Header header = AX_TRY(take_header(bytes));
  const size_t width = size_of(header.type.dtype);
  const size_t needed = header.type.shape.elements().value() * width;
  if (bytes.size() < needed)
    return invalid("the file is truncated: {} needs {} bytes, and {} are there", header.type, needed, bytes.size());
  if (header.fortran_order) std::ranges::reverse(header.type.shape);
  Tensor tensor = Tensor::copy_of(header.type, std::as_bytes(std::span(bytes.substr(0, needed))));
  for (size_t at = 0; header.big_endian && at < needed; at += width)
    std::ranges::reverse(std::span(tensor.mutable_data() + at, width));
  return header.fortran_order ? AX_TRY(run_op(Permute{}, {&tensor}, Dialect::onnx, {kMaxElements})).front() : tensor;
}

std::string encode_npy(const Tensor& tensor) {
  constexpr size_t kAlignment = 64;
  if (tensor.dtype() == DType::bf16)
    return encode_npy(run_op(Cast{DType::f32}, {&tensor}, Dialect::onnx, {kMaxElements})->front());
  const std::string_view code =
      std::ranges::find(kCodes, tensor.dtype(), &std::pair<std::string_view, DType>::second)->first;
  std::string header = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                   size_of(tensor.dtype()) == 1 ? '|' : '<', code, fmt::join(tensor.shape(), ", "),
                                   tensor.shape().rank() == 1 ? "," : "");
  header.append(kAlignment - 1 - (kMagic.size() + 4 + header.size()) % kAlignment, ' ') += '\n';
  std::string bytes(kMagic);
  bytes += {1, 0, static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  return bytes.append(header).append(reinterpret_cast<const char*>(tensor.bytes().data()), tensor.bytes().size());
}

}  // namespace axcheck
