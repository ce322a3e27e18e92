// copy_tensors FROM TO [FROM TO]... loads each file, mapped where it can be, and saves it in the same format.
#include <tenweld/files.h>

int main(int count, char** arguments) {
  for (int at = 1; at + 1 < count; at += 2) {
    const tenweld::TensorFile file = tenweld::load(arguments[at], tenweld::Storage::mapped);
    if (file.format == tenweld::FileFormat::npy) {
      tenweld::save(arguments[at + 1], file.only());
    } else {
      tenweld::save(arguments[at + 1], file.tensors, file.metadata);
    }
  }
}
