#include "ranks.hpp"
#include "support/resource.hpp"

#if defined(WITH_NCCL) && defined(GRIDSTRIDE_EMULATE)
#include "mock_nccl.hpp"
#endif

#include <unistd.h>

TEST_CASE("A communicator picks a device by its rank's place, and shares work evenly") {
  test::on_each_transport([](const test::communicator& comm) {
    int count = 0;
    gs::check(cudaGetDeviceCount(&count));
    CHECK(comm.device() == comm.rank() % count);
    CHECK(test::communicator(MPI_COMM_SELF).device() == comm.device());
    CHECK(gs::device_buffer<int>(1).device() == comm.device());
  });
  const test::communicator comm(MPI_COMM_WORLD, {.device = 0, .cuda_aware = false});
  CHECK_FALSE(comm.is_cuda_aware());
  CHECK(comm.piece_of(2 * comm.size() + 1) ==
        (comm.rank() == 0 ? gs::mpi::piece{0, 3} : gs::mpi::piece{2 * comm.rank() + 1, 2}));

  const bool is_last = comm.rank() == comm.size() - 1;
  CHECK_REFUSED(test::communicator(MPI_COMM_NULL), "mpi::communicator", "NULL");
  CHECK_REFUSED(test::communicator(MPI_COMM_WORLD, {.staging_bytes = is_last ? 0 : 4096}),
                "too few");
  CHECK_THROWS_AS(test::communicator(MPI_COMM_WORLD, {.device = is_last ? 99 : 0}), gs::cuda_error);
#ifdef WITH_NCCL
  CHECK(gs::nccl::suits(comm) == (comm.size() == 1));
  if (comm.size() > 1) CHECK_REFUSED(gs::nccl::communicator(comm), "a GPU for each rank");
#endif
}

TEST_CASE("What one rank gets wrong, every rank refuses") {
  test::on_each_transport([](const test::communicator& comm) {
    const int last = comm.size() - 1;
    const int extra = comm.rank() == last ? 1 : 0;
    const gs::device_buffer<float> in(100, 1);
    gs::device_buffer<float> out(100, 5);
    const auto some = [](auto& buffer, int n) { return buffer.span().subspan(0, n); };
    const auto from = [&](int rows, int cols) { return gs::row_major(in, rows, cols); };
    const auto to = [&](int rows, int cols) { return gs::row_major(out, rows, cols); };
    const int p = comm.size();

    const std::string where = extra == 1 ? "" : "(on rank " + std::to_string(last) + ")";
    CHECK_REFUSED(gs::mpi::dot(comm, some(in, 3), some(in, 3 + extra)), "mpi::dot", "3", "4",
                  where);
    CHECK_REFUSED(gs::mpi::transpose(comm, from(2 + extra, 3 * p), to(3, 2 * p)),
                  "the pieces make");
    CHECK_REFUSED(gs::mpi::gemm(comm, from(2, 3 * p), from(3 + extra, 4), to(2, 4)), "pieces of b");
    CHECK_REFUSED(gs::mpi::gemm(comm, from(2, 3 * p), from(3, 4), to(2 + extra, 4)), "c is 3x4",
                  where);
    if (p > 1) {
      CHECK_REFUSED(gs::mpi::gemm(comm, from(2, 3 * p), from(3, 4 + extra), to(2, 4 + extra)),
                    "the ranks disagree", "N = 4", "N = 5");
      CHECK_REFUSED(gs::mpi::transpose(comm, from(2, 3 * p + extra), to(3, 2 * p)), "disagree");
      CHECK_REFUSED(extra == 1 ? gs::mpi::sum(comm, in) : gs::mpi::dot(comm, in, in), "disagree",
                    "mpi::sum", "mpi::dot");

      test::counting_resource resource;
      if (extra == 1) resource.limit = 0;
      for (const bool is_standard : {false, true}) {
        resource.throws_bad_alloc = is_standard;
        CHECK_THROWS_AS(
            gs::mpi::transpose(comm, from(2, 3 * p), to(3, 2 * p), {gs::stream(), resource}),
            gs::out_of_memory);
      }
    }
    CHECK_THAT(out, test::equals(std::vector(100, 5)));
    CHECK(gs::mpi::sum(comm, in) == static_cast<float>(100 * p));
  });
}

TEST_CASE("Peers get their data although one rank's work fails beside the exchange") {
  test::on_each_transport([](const test::communicator& comm) {
    const gs::device_buffer<int> mine(1, comm.rank());
    gs::device_buffer<int> theirs(1);
    const int above = (comm.rank() + 1) % comm.size();
    gs::detail::transfer_list ring;
    ring.send((comm.rank() + comm.size() - 1) % comm.size(), mine.span());
    ring.receive(above, theirs.span());
    const std::string thrown = test::message_of<gs::out_of_memory>([&] {
      gs::detail::collective("test", comm, {}).exchange(ring, [&] {
        if (comm.rank() == 0) throw gs::out_of_memory("no room");
      });
    });
    comm.synchronize();
    CHECK((thrown == "no room") == (comm.rank() == 0));
    CHECK_THAT(theirs, test::equals(std::vector{above}));
  });
}

#if defined(WITH_NCCL) && defined(GRIDSTRIDE_EMULATE)
TEST_CASE("An asynchronous error of NCCL on one rank aborts the communicator on all") {
  const gs::emulator::use_devices four({}, 4);
  const test::communicator ranks(MPI_COMM_WORLD);
  const int p = ranks.size();
  const gs::device_buffer<float> in(p, 1);
  gs::device_buffer<float> out(p);
  using call = std::function<void(const test::communicator&)>;
  const call transpose = [&](const auto& comm) {
    gs::mpi::transpose(comm, gs::row_major(in, 1, p), gs::row_major(out, 1, p));
  };
  const call sum = [&](const auto& comm) { gs::mpi::sum(comm, in); };
  const call synchronize = [](const auto& comm) { comm.synchronize(); };

  for (const call& next : {transpose, sum, synchronize}) {
    test::mock_nccl = {};
    {
      const gs::nccl::communicator comm(ranks);
      transpose(comm);
      if (comm.rank() == p - 1) test::mock_nccl.async_error = ncclRemoteError;
      test::check_mentions(test::message_of<gs::nccl::error>([&] { next(comm); }),
                           {"gridstride::mpi::", "on rank " + std::to_string(p - 1), "aborted"});
      test::mock_nccl.async_error = ncclSuccess;
      CHECK_THROWS_AS(transpose(comm), gs::nccl::error);
    }
    CHECK(test::mock_nccl.aborted == 1);
    CHECK(test::mock_nccl.destroyed == 0);
  }

  // An error that no call has seen must not make the destructor wait.
  test::mock_nccl = {.async_error = ncclRemoteError};
  static_cast<void>(gs::nccl::communicator(ranks));
  CHECK(test::mock_nccl.aborted == 1);
  test::mock_nccl = {};
  static_cast<void>(gs::nccl::communicator(ranks));
  CHECK(test::mock_nccl.destroyed == 1);
}
#endif

TEST_CASE("A message may pass 2^31 bytes", "[large]") {
  if (sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) < index_t{12} << 30) SKIP("needs 12 GiB");
  constexpr index_t n = (index_t{1} << 31) + 5;
  const std::vector<index_t> marked{0, (1 << 30) - 1, 1 << 30, n - 6, n - 5, n - 1};
  const bool is_sender = test::communicator(MPI_COMM_WORLD).rank() == 0;
  gs::device_buffer<char> bytes(n, gs::uninitialized);
  for (const bool is_direct : {false, true}) {
    if (is_direct && !gs::emulated) continue;
    const test::communicator comm(MPI_COMM_WORLD, {.cuda_aware = is_direct});
    for (const index_t i : marked)
      gs::fill(bytes.span().subspan(i, 1), is_sender ? i % 100 + 1 : 0);

    gs::detail::transfer_list one_way;
    if (comm.rank() == 0) one_way.send(comm.size() - 1, bytes.span());
    if (comm.rank() == comm.size() - 1) one_way.receive(0, bytes.span());
    gs::detail::collective("test", comm, {}).exchange(one_way, [] {});
    if (comm.rank() < comm.size() - 1) continue;
    for (const index_t i : marked) CHECK(gs::to_host(bytes.span().subspan(i, 1))[0] == i % 100 + 1);
  }
}
