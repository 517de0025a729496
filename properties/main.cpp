#include <cstdlib>

#include "support.h"

int main(int argc, char** argv) {
  // Seeded, unless the environment asks for something else.
  setenv("RC_PARAMS", "seed=1 max_success=1000", /*replace=*/0);
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
