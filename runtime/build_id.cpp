#include "runtime/build_id.h"

#include <link.h>

#include <span>

#include "runtime/digest.h"

// The linker puts it at the library's first byte.
extern "C" [[gnu::visibility("hidden")]] const ElfW(Ehdr) __ehdr_start;

namespace tenweld::runtime {
namespace {

// Among them is the linker's hash of the whole library.
std::string elf_notes() {
  const auto* start = reinterpret_cast<const char*>(&__ehdr_start);
  const std::span segments(reinterpret_cast<const ElfW(Phdr)*>(start + __ehdr_start.e_phoff),
                           __ehdr_start.e_phnum);
  std::string notes;
  for (const auto& segment : segments) {
    if (segment.p_type == PT_NOTE) notes.append(start + segment.p_vaddr, segment.p_filesz);
  }
  return notes;
}

}  // namespace

const std::string& build_id() {
  static const auto& id = *new std::string(digest(elf_notes()));
  return id;
}

}  // namespace tenweld::runtime
