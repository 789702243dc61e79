// All of this program is inlined into main, but for one function with a name that is not ASCII.
use std::time::{Duration, Instant};

#[inline(always)]
fn mix(state: &mut u64) {
    for _ in 0..1_000_000 {
        unsafe { std::ptr::write_volatile(state, std::ptr::read_volatile(state) ^ 5) }
    }
}

#[inline(always)]
fn churn(state: &mut u64) {
    let start = Instant::now();
    for round in 0.. {
        mix(state);
        if round > 100 && start.elapsed() > Duration::from_millis(100) {
            break;
        }
    }
}

#[inline(never)]
fn größe_計算(state: &mut u64) {
    churn(state);
}

fn main() {
    let mut state = 0;
    churn(&mut state);
    größe_計算(&mut state);
    std::process::exit((state > 5) as i32);
}
