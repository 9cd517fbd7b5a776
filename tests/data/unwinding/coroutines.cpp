// flags: -std=c++20 -mtail-call
// Each co_await hands control to another coroutine and back, a million times, in constant stack.
// An exception from the inner one reaches the outer one.
#include <coroutine>
#include <cstdio>
#include <exception>

struct Task {
    struct promise_type {
        std::coroutine_handle<> waiting = std::noop_coroutine();
        std::exception_ptr error;
        int value = 0;
        struct Back : std::suspend_always {
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> own) noexcept {
                return own.promise().waiting;
            }
        };
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        Back final_suspend() noexcept { return {}; }
        void return_value(int result) { value = result; }
        void unhandled_exception() { error = std::current_exception(); }
    };
    std::coroutine_handle<promise_type> handle;
    ~Task() { handle.destroy(); }
    bool await_ready() { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> outer) {
        handle.promise().waiting = outer;
        return handle;
    }
    int await_resume() {
        if (handle.promise().error) std::rethrow_exception(handle.promise().error);
        return handle.promise().value;
    }
};

__attribute__((noinline)) static Task step(int n) {
    if (n == 1000000) throw n;
    co_return n & 3;
}

static Task total() {
    int sum = 0;
    try {
        for (int n = 0;; n++) sum += co_await step(n);
    } catch (int last) { std::printf("stopped at %d\n", last); }
    co_return sum;
}

int main() {
    Task task = total();
    task.handle.resume();
    std::printf("sum %d\n", task.handle.promise().value);
}
