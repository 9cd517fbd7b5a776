//! Hashing, formatting, big integers, allocators, odd widths, saturation and f128.
const std = @import("std");
const wasi = std.os.wasi;

fn print(comptime format: []const u8, arguments: anytype) void {
    var buffer: [512]u8 = undefined;
    var writer: std.Io.Writer = .fixed(&buffer);
    writer.print(format ++ "\n", arguments) catch unreachable;
    const text = [_]wasi.ciovec_t{.{ .base = &buffer, .len = writer.end }};
    var written: usize = undefined;
    _ = wasi.fd_write(1, &text, 1, &written);
}

/// The optimiser does not know the result.
fn hidden(comptime T: type, value: T) T {
    var copy = value;
    return @as(*volatile T, &copy).*;
}

fn arithmetic(comptime T: type) void {
    const x = hidden(T, std.math.maxInt(T) / 3);
    const y = hidden(T, std.math.minInt(T) / 5 + 3);
    const product = @mulWithOverflow(x, y);
    const Wide = if (@typeInfo(T).int.signedness == .signed) i256 else u256;
    const results = [_]Wide{
        x *| y,  x +| x +| x +| x, y -| x,         x <<| 2, @divTrunc(x, y), product[0], product[1],
        @clz(x), @popCount(y),     @bitReverse(x),
    };
    print("{s} {any}", .{ @typeName(T), results[0..5].* });
    print("{any}", .{results[5..].*});
}

const Flags = packed struct { low: u3, middle: i37, set: bool, high: u30 };

pub fn main() !void {
    const text = hidden([]const u8, "The quick brown fox jumps over the lazy dog, and back again");
    var digest: [64]u8 = undefined;
    std.crypto.hash.sha2.Sha512.hash(text, &digest, .{});
    print("{x}", .{digest[0..16]});
    print("{x} {x} {x}", .{
        std.hash.Wyhash.hash(1, text), std.hash.XxHash3.hash(2, text), std.hash.Fnv1a_128.hash(text),
    });

    inline for (.{ i7, u24, i33, i64, u65, i128, u200 }) |T| arithmetic(T);
    var flags = hidden(Flags, .{ .low = 5, .middle = -77, .set = true, .high = 1 << 29 });
    flags.middle *= 1 << 25;
    print("{any} {x}", .{ flags, @as(u71, @bitCast(flags)) });

    const third = hidden(f128, 1) / 3;
    print("{d} {e} {d}", .{ third, @sqrt(hidden(f64, 2)), @as(i100, @intFromFloat(third * 1e27)) });
    print("{d} {d}", .{ hidden(f16, 1.5) * 3, try std.fmt.parseFloat(f64, "6.02214076e23") });
    const lanes = hidden(@Vector(4, i64), .{ 1 << 40, -2, 3, -4 });
    print("{d} {d}", .{ @reduce(.Add, lanes *% lanes), @reduce(.Min, lanes) });

    var arena = std.heap.ArenaAllocator.init(std.heap.page_allocator);
    defer arena.deinit();
    const allocator = arena.allocator();
    var power = try std.math.big.int.Managed.initSet(allocator, hidden(u64, 0xfedcba9876543211));
    try power.pow(&power, 7);
    print("{s}", .{try power.toString(allocator, 10, .lower)});

    var squares = std.AutoHashMap(u64, u128).init(std.heap.wasm_allocator);
    defer squares.deinit();
    for (0..300) |n| try squares.put(@as(u64, n) << 33, @as(u128, n * n) << 70);
    print("{?d} {?d}", .{ squares.get(299 << 33), squares.get(1) });

    var now: wasi.timestamp_t = 0;
    const status = wasi.clock_time_get(.REALTIME, hidden(u64, 1 << 40), &now);
    print("{t} {}", .{ status, now > 1 << 60 });
}
