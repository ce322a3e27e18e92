#include "formats/onnx/read.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>
#include <onnx/onnx_pb.h>
#include <tenweld/creation.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "formats/contents.h"

namespace tenweld::onnx {
namespace {

namespace proto = ::onnx;
using formats::shown;

// Fields that are newer than the schema that this is built with.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;

// Parses a message but for the listed fields. Those stay where they are, so that no weight is copied.
class Fields {
 public:
  Fields(google::protobuf::MessageLite& message, std::string_view bytes,
         std::initializer_list<int> kept_apart) {
    using Wire = google::protobuf::internal::WireFormatLite;
    if (bytes.size() > INT_MAX) fail("it is larger than protobuf's limit of 2 GiB");
    google::protobuf::io::CodedInputStream stream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                                                  static_cast<int>(bytes.size()));
    std::string rest;
    for (int start = 0; start < std::ssize(bytes); start = stream.CurrentPosition()) {
      const std::uint32_t tag = stream.ReadTag();
      const int field = Wire::GetTagFieldNumber(tag);
      if (Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED &&
          std::ranges::contains(kept_apart, field)) {
        int length = 0;
        require(stream.ReadVarintSizeAsInt(&length) && stream.Skip(length));
        apart_[field].push_back(bytes.substr(stream.CurrentPosition() - length, length));
      } else {
        require(Wire::SkipField(&stream, tag));
        rest += bytes.substr(start, stream.CurrentPosition() - start);
      }
    }
    require(message.ParseFromString(rest));
  }

  const std::vector<std::string_view>& all(int field) { return apart_[field]; }
  std::optional<std::string_view> last(int field) {
    return all(field).empty() ? std::nullopt : std::optional(all(field).back());
  }

 private:
  static void require(bool parsed) {
    if (!parsed) fail("it is cut short, or is not in ONNX's format");
  }

  std::map<int, std::vector<std::string_view>> apart_;
};

// Names reach terminals, Python and JSON, all of which take UTF-8.
std::string text(const std::string& bytes) {
  if (!google::protobuf::internal::IsStructurallyValidUTF8(bytes))
    fail("the text {} is not UTF-8", shown(bytes));
  return bytes;
}

std::string domain_of(const std::string& domain) { return domain == "ai.onnx" ? "" : domain; }

template <typename Proto>
Opsets opsets_of(const Proto& message) {
  Opsets opsets;
  for (const auto& opset : message.opset_import()) opsets[domain_of(opset.domain())] = opset.version();
  return opsets;
}

std::uint64_t parse_count(const std::string& digits) {
  std::uint64_t count = 0;
  const auto [stop, error] = std::from_chars(digits.data(), digits.data() + digits.size(), count);
  if (error != std::errc() || stop != digits.data() + digits.size())
    fail("{} is no offset or length", shown(digits));
  return count;
}

// Each number holds one element in its low bytes.
template <typename Numbers>
Bytes packed(const Numbers& numbers, std::size_t width) {
  std::string bytes;
  bytes.reserve(numbers.size() * width);
  for (const auto& number : numbers) bytes.append(reinterpret_cast<const char*>(&number), width);
  return Bytes::owning(std::move(bytes));
}

Bytes listed_elements(const proto::TensorProto& tensor, DType dtype) {
  switch (dtype) {
    case f32: return packed(tensor.float_data(), size_of(dtype));
    case f64: return packed(tensor.double_data(), size_of(dtype));
    case i64: return packed(tensor.int64_data(), size_of(dtype));
    case u32:
    case u64: return packed(tensor.uint64_data(), size_of(dtype));
    default: return packed(tensor.int32_data(), size_of(dtype));
  }
}

class Reader {
 public:
  Reader(const Bytes& file, Sources& sources) : file_(file), sources_(sources) {}

  Definition model() {
    using Proto = proto::ModelProto;
    Proto message;
    Fields apart(message, file_.view, {Proto::kGraphFieldNumber, Proto::kFunctionsFieldNumber});
    if (apart.all(Proto::kGraphFieldNumber).size() != 1) fail("it is not an ONNX model, which has one graph");
    Definition definition;
    definition.main = {graph(*apart.last(Proto::kGraphFieldNumber), 0), {}, opsets_of(message)};
    for (const std::string_view bytes : apart.all(Proto::kFunctionsFieldNumber))
      definition.functions.insert(function(bytes));
    for (const auto& entry : message.metadata_props())
      definition.metadata[text(entry.key())] = text(entry.value());
    definition.unsupported = std::move(unsupported_);
    return definition;
  }

  std::pair<std::string, Tensor> tensor(std::string_view bytes) {
    using Proto = proto::TensorProto;
    Proto message;
    Fields apart(message, bytes, {Proto::kRawDataFieldNumber});
    const formats::Entry entry{message.name(), dtype_from_onnx(message.data_type()),
                               Integers(message.dims().begin(), message.dims().end())};
    try {
      const std::uint64_t size = formats::byte_count(entry);
      const auto raw = apart.last(Proto::kRawDataFieldNumber);
      Bytes data = message.data_location() == Proto::EXTERNAL ? external(message, size)
                   : raw                                      ? Bytes{*raw, file_.owner}
                                                              : listed_elements(message, entry.dtype);
      if (data.view.size() != size) fail("its shape needs {} bytes, and it has {}", size, data.view.size());
      if (entry.dtype == boolean) {
        // Any byte but 0 is true in a file; a kernel expects 1.
        std::string flags(data.view);
        std::ranges::replace_if(flags, [](char byte) { return byte != 0; }, 1);
        data = Bytes::owning(std::move(flags));
      }
      return {entry.name, borrow(data.view.data(), entry.dtype, Shape(entry.shape.begin(), entry.shape.end()),
                                 Sharing::frozen, data.owner)};
    } catch (const Error&) {
      rethrow_within(fmt::format("the tensor {}: ", shown(entry.name)));
    }
  }

 private:
  Bytes external(const proto::TensorProto& tensor, std::uint64_t size) {
    Metadata keys;
    for (const auto& entry : tensor.external_data()) keys[entry.key()] = entry.value();
    const Bytes file = sources_.external(keys["location"]);
    const std::uint64_t offset = keys.contains("offset") ? parse_count(keys["offset"]) : 0;
    const std::uint64_t length = keys.contains("length") ? parse_count(keys["length"]) : size;
    if (offset > file.view.size() || length > file.view.size() - offset) {
      fail("{} bytes at offset {} are not all in {}, which has {}", length, offset, shown(keys["location"]),
           file.view.size());
    }
    return {file.view.substr(offset, length), file.owner};
  }

  // Reading goes on past what is unsupported, so that one error can list it all.
  template <typename Read>
  void if_supported(const Read& read) {
    try {
      read();
    } catch (const UnsupportedError& error) {
      unsupported_.insert(error.what());
    }
  }

  Port port(const proto::ValueInfoProto& info, bool is_outermost) {
    Port result{text(info.name())};
    if (!is_outermost || !info.has_type()) return result;
    if (!info.type().has_tensor_type()) {
      unsupported_.insert("an input or output that is no tensor");
      return result;
    }
    const auto& type = info.type().tensor_type();
    if (type.elem_type() != 0) if_supported([&] { result.dtype = dtype_from_onnx(type.elem_type()); });
    if (!type.has_shape()) return result;
    if (type.shape().dim_size() > max_rank) fail("{} has more than {} axes", shown(info.name()), max_rank);
    auto& shape = result.shape.emplace();
    for (const auto& size : type.shape().dim()) {
      if (size.has_dim_value() && size.dim_value() >= 0) {
        shape.emplace_back(size.dim_value());
      } else if (size.dim_param().empty() || size.dim_param() == "?") {
        shape.emplace_back(fmt::format("{}_{}", info.name(), shape.size()));
      } else {
        shape.emplace_back(text(size.dim_param()));
      }
    }
    return result;
  }

  void add_attribute(Attributes& attributes, std::string_view bytes, int depth) {
    using Proto = proto::AttributeProto;
    Proto message;
    Fields apart(message, bytes, {Proto::kTFieldNumber, Proto::kGFieldNumber});
    Attribute& attribute =
        attributes[message.name()] = {{message.ints().begin(), message.ints().end()},
                                      {message.floats().begin(), message.floats().end()},
                                      {message.strings().begin(), message.strings().end()}};
    // A writer may leave out a zero.
    if (message.has_i() || message.type() == Proto::INT) attribute.integers.push_back(message.i());
    if (message.has_f() || message.type() == Proto::FLOAT) attribute.reals.push_back(message.f());
    if (message.has_s() || message.type() == Proto::STRING) attribute.texts.push_back(message.s());
    if (const auto stored = apart.last(Proto::kTFieldNumber))
      if_supported([&] { attribute.tensor = Value::of_constant(tensor(*stored).second); });
    if (const auto body = apart.last(Proto::kGFieldNumber))
      attribute.graph = std::make_shared<const Graph>(graph(*body, depth + 1));
    attribute.reference = message.ref_attr_name();
  }

  Node node(std::string_view bytes, int depth) {
    using Proto = proto::NodeProto;
    Proto message;
    Fields apart(message, bytes, {Proto::kAttributeFieldNumber, node_overload_field});
    Node result{message.name(),
                {domain_of(message.domain()), message.op_type(),
                 std::string(apart.last(node_overload_field).value_or(""))},
                {message.input().begin(), message.input().end()},
                {message.output().begin(), message.output().end()}};
    for (const std::string_view attribute : apart.all(Proto::kAttributeFieldNumber))
      add_attribute(result.attributes, attribute, depth);
    return result;
  }

  Graph graph(std::string_view bytes, int depth) {
    using Proto = proto::GraphProto;
    if (depth > deepest_nesting) fail("its graphs nest more than {} deep", deepest_nesting);
    Proto message;
    Fields apart(message, bytes, {Proto::kNodeFieldNumber, Proto::kInitializerFieldNumber});
    Graph result;
    for (const auto& input : message.input()) result.inputs.push_back(port(input, depth == 0));
    for (const auto& output : message.output()) result.outputs.push_back(port(output, depth == 0));
    if (message.sparse_initializer_size() > 0) unsupported_.insert("sparse tensors");
    for (const std::string_view stored : apart.all(Proto::kInitializerFieldNumber)) {
      if_supported([&] {
        const auto [name, constant] = tensor(stored);
        result.initializers[name] = Value::of_constant(constant);
      });
    }
    for (const std::string_view each : apart.all(Proto::kNodeFieldNumber))
      result.nodes.push_back(node(each, depth));
    return result;
  }

  std::pair<OperatorId, Function> function(std::string_view bytes) {
    using Proto = proto::FunctionProto;
    Proto message;
    Fields apart(message, bytes, {Proto::kNodeFieldNumber, function_defaults_field, function_overload_field});
    Function result{.opsets = opsets_of(message)};
    for (const std::string& name : message.input()) result.body.inputs.push_back({name});
    for (const std::string& name : message.output()) result.body.outputs.push_back({name});
    for (const std::string_view each : apart.all(Proto::kNodeFieldNumber))
      result.body.nodes.push_back(node(each, 1));
    for (const std::string_view each : apart.all(function_defaults_field))
      add_attribute(result.defaults, each, 1);
    return {{domain_of(message.domain()), message.name(),
             std::string(apart.last(function_overload_field).value_or(""))},
            std::move(result)};
  }

  const Bytes& file_;
  Sources& sources_;
  std::set<std::string> unsupported_;
};

}  // namespace

Definition read_model(const Bytes& file, Sources& sources) {
  if (file.view.empty()) fail("it is empty");
  if (file.view.starts_with("version https://git-lfs"))
    fail("it is a Git LFS pointer; fetch the real file with `git lfs pull`");
  return Reader(file, sources).model();
}

Tensor read_tensor(const Bytes& message) {
  Sources none;
  return Reader(message, none).tensor(message.view).second;
}

DType dtype_from_onnx(std::int64_t number) {
  static const std::map<std::int64_t, DType> dtypes{{1, f32},  {2, u8},   {3, i8},      {4, u16},  {5, i16},
                                                    {6, i32},  {7, i64},  {9, boolean}, {10, f16}, {11, f64},
                                                    {12, u32}, {13, u64}, {16, bf16}};
  static const std::map<std::int64_t, std::string_view> others{{8, "string"},
                                                               {14, "complex64"},
                                                               {15, "complex128"},
                                                               {17, "float8e4m3fn"},
                                                               {18, "float8e4m3fnuz"},
                                                               {19, "float8e5m2"},
                                                               {20, "float8e5m2fnuz"},
                                                               {21, "uint4"},
                                                               {22, "int4"},
                                                               {23, "float4e2m1"},
                                                               {24, "float8e8m0"},
                                                               {25, "uint2"},
                                                               {26, "int2"}};
  if (dtypes.contains(number)) return dtypes.at(number);
  if (others.contains(number)) fail<UnsupportedError>("the type {}", others.at(number));
  fail<UnsupportedError>("the type numbered {}", number);
}

}  // namespace tenweld::onnx
