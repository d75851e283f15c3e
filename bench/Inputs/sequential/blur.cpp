// A box blur whose radius, scale and mode are members. Its rows are independent.
// usage: blur STEPS RADIUS SCALE [invert]
#include <cstdio>
#include <cstdlib>
#include <cstdint>
#include <vector>
#include <algorithm>
enum class Mode { Plain, Invert };
struct Params { int radius; int scale; Mode mode; };
class Blur {
public:
  Blur(int w, int h, const Params &p) : w_(w), h_(h), p_(p), in_(w * h), out_(w * h) {
    for (int i = 0; i < w * h; i++) in_[i] = (i * 2654435761u) >> 24;
  }
  void step() {
    for (int y = 0; y < h_; y++)
      for (int x = p_.radius; x < w_ - p_.radius; x++) {
        int sum = 0;
        for (int k = -p_.radius; k <= p_.radius; k++) sum += in_[y * w_ + x + k];
        sum = sum / p_.scale + (x ^ y) % 3;
        if (p_.mode == Mode::Invert) sum = 255 - sum;
        out_[y * w_ + x] = std::min(sum, 255);
      }
    in_.swap(out_);
  }
  long total() const { long t = 0; for (auto v : in_) t += v; return t; }
private:
  int w_, h_;
  Params p_;
  std::vector<uint8_t> in_, out_;
};
int main(int argc, char **argv) {
  Params p{atoi(argv[2]), atoi(argv[3]), argc > 4 ? Mode::Invert : Mode::Plain};
  Blur b(1024, 1024, p);
  for (int i = 0; i < atoi(argv[1]); i++) b.step();
  printf("%ld\n", b.total());
}
