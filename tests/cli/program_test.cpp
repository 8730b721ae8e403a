// The built program, run from a shell as a person would.

#include <gtest/gtest.h>
#include <png.h>
#include <sys/wait.h>

#include <cstdlib>
#include <string>
#include <vector>

#include "mandelbrot/palette.hpp"
#include "support.hpp"

namespace cli::testing {
namespace {

using mandelbrot::count;
using mandelbrot::view;

struct outcome {
  int status;
  std::string out;
  std::string err;
};

class cli_program : public ::testing::Test {
 protected:
  /// Runs `filch <arguments>` in `dir`, after the shell command `setup`.
  outcome filch(const std::string& arguments, const std::string& setup = ":") const {
    const scratch_directory logs;
    ::setenv("PROGRAM", FILCH_PROGRAM, 1);
    ::setenv("DIR", dir.path().c_str(), 1);
    ::setenv("LOGS", logs.path().c_str(), 1);
    const std::string command = R"(exec >"$LOGS/out" 2>"$LOGS/err"; cd "$DIR" && )" + setup +
                                R"( && exec "$PROGRAM" )" + arguments;
    const int status = std::system(command.c_str());
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, logs.read("out"), logs.read("err")};
  }

  scratch_directory dir;
};

std::string pgm_of(const view& v) {
  std::string bytes =
      "P5\n" + std::to_string(v.size.width) + " " + std::to_string(v.size.height) + "\n65535\n";
  for (const count n : counts_by_formula(v)) {
    bytes += {static_cast<char>(n / 256), static_cast<char>(n % 256)};
  }
  return bytes;
}

TEST_F(cli_program, writes_a_png_and_reports_by_default) {
  const outcome run = filch("mandelbrot --size 160x90");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(run.err, "");
  for (const char* part : {"160x90, 100 iterations, region -2.75,1.25,-1.125,1.125", "Rendered in",
                           "simd kernel", "stolen tiles", "Wrote mandelbrot.png", "Speed-up: "}) {
    EXPECT_TRUE(contains(run.out, part));
  }
  ASSERT_EQ(dir.entries(), names{"mandelbrot.png"});

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  ASSERT_TRUE(png_image_begin_read_from_file(&image, (dir / "mandelbrot.png").c_str()));
  image.format = PNG_FORMAT_RGB;
  std::vector<mandelbrot::rgb> pixels(std::size_t{image.width} * image.height);
  ASSERT_TRUE(png_image_finish_read(&image, nullptr, pixels.data(), 0, nullptr));
  EXPECT_EQ(image.width, 160U);
  const view v{{160, 90}, {-2.75, 1.25, -1.125, 1.125}, 100};
  EXPECT_EQ(pixels, mandelbrot::paint(counts_by_formula(v), v.iterations));
}

TEST_F(cli_program, finds_the_renderer_through_a_link_and_names_it_when_it_is_missing) {
  const std::string render = "mandelbrot --size 4x4 -o x.pgm";
  EXPECT_EQ(filch(render, R"(ln -s "$PROGRAM" link && PROGRAM=./link)").status, 0);

  const outcome alone = filch(render, R"(mkdir bin && cp "$PROGRAM" bin && PROGRAM=bin/filch)");
  EXPECT_EQ(alone.status, 1);
  EXPECT_TRUE(contains(alone.err, "cannot find filch-mandelbrot in"));
}

TEST_F(cli_program, a_pgm_holds_the_counts_of_the_formula) {
  const std::string expected = pgm_of({{131, 19}, {-2, 0.6, -0.3, 1.1}, 300});
  for (const std::string flags : {"", "--kernel scalar --threads 1", "--schedule rows --threads 3",
                                  "--schedule bands --threads 64"}) {
    const outcome run = filch(
        "mandelbrot --size 131x19 --region=-2,0.6,-0.3,1.1 --iterations 300 -o x.pgm " + flags);
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_EQ(dir.read("x.pgm"), expected) << flags;
    fs::remove(dir / "x.pgm");
  }
}

TEST_F(cli_program, one_pixel_can_reach_the_largest_pgm_count) {
  const outcome run = filch("mandelbrot --size 1X1 --region -1,0,0,1 --iterations 65535 -o X.PGM");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(dir.read("X.PGM"), "P5\n1 1\n65535\n\xff\xff");
}

TEST_F(cli_program, takes_unquoted_spaces_and_the_last_of_a_repeated_flag) {
  const outcome run =
      filch("mandelbrot --size 1x1 -o y.pgm --size 9 x 7 --region=-2, 1, -1.5, 1 -o x.pgm");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(dir.read("x.pgm"), pgm_of({{9, 7}, {-2, 1, -1.5, 1}, 100}));
}

TEST_F(cli_program, compare_prints_every_rung_and_writes_only_when_asked) {
  const outcome run = filch("mandelbrot --compare --size 64x36 --threads 2");
  ASSERT_EQ(run.status, 0) << run.err;
  for (const char* part : {"\nserial ", "\nfixed bands ", "\nstolen rows ", "\nvector tiles ",
                           "\nstolen vector tiles ", "busy share", "100%"}) {
    EXPECT_TRUE(contains(run.out, part));
  }
  EXPECT_EQ(dir.entries(), names{});

  EXPECT_EQ(filch("mandelbrot --compare --size 9x7 --region=-2,1,-1,1 -o x.pgm").status, 0);
  EXPECT_EQ(dir.read("x.pgm"), pgm_of({{9, 7}, {-2, 1, -1, 1}, 100}));
}

TEST_F(cli_program, bad_flags_exit_with_2_and_touch_nothing) {
  dir.write("mandelbrot.png", "old");
  for (const std::string flags : {"--size 0x5", "--size 100000x100000", "--region=nan,1,0,1",
                                  "--colour red", "--compare --kernel simd", "--size"}) {
    const outcome run = filch("mandelbrot " + flags);
    EXPECT_EQ(run.status, 2) << flags;
    EXPECT_TRUE(contains(run.err, flags.substr(0, 6)));
    EXPECT_EQ(run.out, "");
  }
  EXPECT_EQ(dir.entries(), names{"mandelbrot.png"});
  EXPECT_EQ(dir.read("mandelbrot.png"), "old");
}

TEST_F(cli_program, a_bad_path_is_found_before_the_render) {
  const outcome run = filch("mandelbrot -o missing/x.png");
  EXPECT_EQ(run.status, 1);
  EXPECT_EQ(run.err,
            "filch: cannot write 'missing/x.png': the directory 'missing' does not exist\n");
  EXPECT_EQ(run.out, "");
}

TEST_F(cli_program, a_write_that_fails_half_way_leaves_the_old_file) {
  for (const std::string name : {"x.png", "x.pgm"}) {
    dir.write(name, "old");
    const outcome run = filch("mandelbrot --size 320x180 -o " + name, "ulimit -f 2");
    EXPECT_EQ(run.status, 1);
    EXPECT_TRUE(contains(run.err, "cannot write '" + name + "': File too large"));
    EXPECT_EQ(dir.read(name), "old");
  }
  EXPECT_EQ(dir.entries(), (names{"x.png", "x.pgm"}));
}

TEST_F(cli_program, file_names_cannot_steer_the_terminal) {
  const outcome written = filch("mandelbrot --size 4x4 -o '\x1b[2J.png'");
  EXPECT_TRUE(contains(written.out, R"(Wrote \x1b[2J.png)"));
  EXPECT_EQ(dir.entries(), names{"\x1b[2J.png"});
  EXPECT_TRUE(contains(filch("mandelbrot -o '\x1b[2J/x.png'").err, R"('\x1b[2J/x.png')"));
}

TEST_F(cli_program, explains_itself) {
  const outcome help = filch("mandelbrot --help");
  EXPECT_EQ(help.status, 0);
  EXPECT_TRUE(contains(help.out, "--region RE0,RE1,IM0,IM1"));

  const outcome bare = filch("");
  EXPECT_EQ(bare.status, 2);
  EXPECT_TRUE(contains(bare.err, "mandelbrot"));

  const outcome unknown = filch("julia");
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(contains(unknown.err, "julia"));
  EXPECT_EQ(dir.entries(), names{});
}

}  // namespace
}  // namespace cli::testing
