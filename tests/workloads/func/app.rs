// Strings, structs, and a panic that unwinds through a function.
use std::hint::black_box;

struct Order {
    urgent: bool,
    amount: i64,
}

#[inline(never)]
fn weigh(name: &str, count: i32) -> i64 {
    black_box(name).len() as i64 * count as i64
}

#[inline(never)]
fn settle(order: &Order) -> i64 {
    assert!(!black_box(order).urgent);
    order.amount
}

fn main() {
    std::panic::set_hook(Box::new(|_| {}));
    println!("{}", weigh(black_box(&"applesauce"[..5]), black_box(-3)));
    for urgent in [false, true] {
        let order = Order { urgent, amount: 70 };
        println!("{:?}", std::panic::catch_unwind(|| settle(black_box(&order))).ok());
    }
}
