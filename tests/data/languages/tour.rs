//! Overflow checks, u128, pairs in registers, slices and trait objects, with only WASI below.
#![no_std]
#![no_main]

use core::fmt::{self, Write};
use core::hint::black_box;

#[link(wasm_import_module = "wasi_snapshot_preview1")]
extern "C" {
    fn fd_write(file: u32, pieces: *const [usize; 2], count: usize, written: *mut usize) -> u32;
    fn proc_exit(status: u32) -> !;
}

struct Output;

impl Write for Output {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        unsafe { fd_write(1, &[text.as_ptr() as usize, text.len()], 1, &mut 0) };
        Ok(())
    }
}

macro_rules! say {
    ($($item:tt)*) => { writeln!(Output, $($item)*).unwrap() };
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    say!("panic: {}", info.message());
    unsafe { proc_exit(101) }
}

trait Shape: fmt::Debug {
    fn area(&self, scale: u64) -> Option<u128>;
}

#[derive(Debug)]
struct Square(u64);
#[derive(Debug)]
enum Blob {
    Empty,
    Round { radius: f64 },
}

impl Shape for Square {
    fn area(&self, scale: u64) -> Option<u128> {
        (self.0 as u128).pow(2).checked_mul(scale.into())
    }
}

impl Shape for Blob {
    fn area(&self, scale: u64) -> Option<u128> {
        match self {
            Blob::Empty => None,
            Blob::Round { radius } => Some((radius * radius * 3.25) as u128 / scale as u128),
        }
    }
}

#[inline(never)]
fn extremes(numbers: &[i64]) -> (i64, i64) {
    numbers.iter().fold((i64::MAX, i64::MIN), |(low, high), &n| (low.min(n), high.max(n)))
}

#[no_mangle]
pub extern "C" fn _start() {
    let shapes: [&dyn Shape; 4] =
        [&Square(1 << 50), &Square(u64::MAX), &Blob::Empty, &Blob::Round { radius: 1.5e15 }];
    for shape in black_box(shapes) {
        say!("{shape:?} {:?}", shape.area(black_box(12345)));
    }

    let mut state = black_box(7u128);
    let mut numbers: [i64; 40] = core::array::from_fn(|_| {
        state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).rotate_left(17);
        (state >> 40) as i64
    });
    say!("{:?} {state:#x} {}", extremes(&numbers[3..]), state.swap_bytes().leading_zeros());
    numbers.sort_unstable_by_key(|n| n.unsigned_abs());
    say!("{:?} {:?}", &numbers[..3], numbers.iter().try_fold(0i64, |sum, &n| sum.checked_add(n)));

    let (x, y) = black_box((i128::MIN / 3, -5i128));
    say!("{:?} {} {} {:?}", x.overflowing_mul(y), x.saturating_mul(y), x.rem_euclid(y), x.cmp(&y));
    say!("{} {} {:e}", black_box(1e30f32) as i64, black_box(f64::NAN) as u8, x as f64);
    say!("{:?}", black_box("zwölf 12345678901234").split(' ').map(str::parse::<u64>).last());
    say!("{}", black_box(u64::MAX) + black_box(1)); // panics where overflow is checked
}
