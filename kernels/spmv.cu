// Repeated products x <- A x with a sparse matrix in compressed sparse row form, one thread a row.
#include "common.h"

constexpr int block_size = 128;
constexpr int max_row_length = 15;

__global__ void spmv(const int* row_starts, const int* columns, const float* values, const float* x,
                     float* y, int rows) {
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    if (row < rows) {
        float sum = 0;
        for (int k = row_starts[row]; k < row_starts[row + 1]; k++)
            sum += values[k] * x[columns[k]];
        y[row] = sum;
    }
}

struct Csr {
    std::vector<int> row_starts{0}, columns;
    std::vector<float> values;
};

// Rows have 1 to max_row_length entries and sum to one. The diagonal dominates, so that x changes
// slowly and stays bounded. Columns lie within `band` of the diagonal, or anywhere if that is 0.
Csr random_matrix(Random& random, int rows, int band) {
    Csr a;
    for (int row = 0; row < rows; row++) {
        float diagonal = 1;
        for (int k = random.below(max_row_length); k > 0; k--) {
            a.columns.push_back(band > 0 ? random.near(row, band, rows) : random.below(rows));
            a.values.push_back(random.between(0, 0.01f));
            diagonal -= a.values.back();
        }
        a.columns.push_back(row);
        a.values.push_back(diagonal);
        a.row_starts.push_back(int(a.values.size()));
    }
    return a;
}

std::vector<float> iterate_on_gpu(const Csr& a, const std::vector<float>& initial, int steps) {
    int rows = int(initial.size());
    int* row_starts = upload(a.row_starts);
    int* columns = upload(a.columns);
    float* values = upload(a.values);
    float* x = upload(initial);
    float* y = allocate<float>(rows);
    run_timed("spmv", steps, [&] {
        spmv<<<blocks_for(rows, block_size), block_size>>>(row_starts, columns, values, x, y, rows);
        std::swap(x, y);
    });
    std::vector<float> result = download(x, rows);
    release(row_starts, columns, values, x, y);
    return result;
}

std::vector<float> iterate_on_cpu(const Csr& a, std::vector<float> x, int steps) {
    std::vector<float> y(x.size());
    for (int step = 0; step < steps; step++) {
        for (std::size_t row = 0; row < x.size(); row++) {
            y[row] = 0;
            for (int k = a.row_starts[row]; k < a.row_starts[row + 1]; k++)
                y[row] += a.values[k] * x[a.columns[k]];
        }
        x.swap(y);
    }
    return x;
}

int main(int argc, char** argv) {
    auto [rows, steps, band] = parse_arguments(argc, argv,
                                               {{"ROWS", 5001, 1, max_length / max_row_length},
                                                {"STEPS", 10, 1, max_steps},
                                                {"BAND (0 for none)", 0, 0, max_length}});
    Random random;
    Csr a = random_matrix(random, rows, band);
    std::vector<float> x = random.floats(rows, -1, 1);

    std::vector<float> result = iterate_on_gpu(a, x, steps);
    expect_all("x", result, iterate_on_cpu(a, x, steps), 1e-6 * steps);
    print_hash("x", result);
    std::puts("ok");
}
