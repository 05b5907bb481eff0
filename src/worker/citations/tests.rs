use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

fn checked(answer: &str) -> String {
    let code = "struct Cart;\r\nfn total(cart: Cart,\r\n    tax: u8) {\r\n    round(tax);\r\n    round(tax);\r\n}\r\n";
    let documents =
        [Document::new("src/cart.rs", code), Document::new("my app/[id].md", "See old.py:7\n")];
    check(answer, &documents, "Is `refund` here?")
}

#[test]
fn leaves_a_true_answer_alone() {
    for answer in [
        "`fn total(cart: Cart, tax: u8)` is at `src/cart.rs:2`, in `cart.rs`.",
        "`Cart::total()` rounds twice (cart.rs:4-5), and there is no `refund`.",
        "./src/cart.rs:5:\n```rust\n5\t    round(tax);\n// ...\n}\n```",
        "my app/[id].md:1 mentions old.py:7, at 10:30 on http://a.dev:80 or example.com:443",
        "It is a \"cart\": `fn total(…)` at src/cart.rs:2",
    ] {
        assert_eq!(checked(answer), answer);
    }
}

#[test]
fn marks_what_is_false() {
    for (answer, expected) in [
        ("See `src/cart.rs:7`.", "See `src/cart.rs:7` [false: the file has 6 lines]."),
        ("cart.rs:0", "cart.rs:0 [false: the file has 6 lines]"),
        ("lib/cart.rs:1 has it", "lib/cart.rs:1 [not one of the files read] has it"),
        ("It calls `floor(tax)`.", "It calls `floor(tax)` [not found in the files]."),
        ("“rounds half to even”", "“rounds half to even” [not found in the files]"),
        ("```\nround(tax);\npay();\n```", "```\nround(tax);\npay(); [not found in the files]\n```"),
        ("cart.rs:4-5 `struct Cart;`", "cart.rs:1 [corrected from line 4] `struct Cart;`"),
        (
            "cart.rs:1 `round(tax)`",
            "cart.rs:1 [false: the quotation is not on that line] `round(tax)`",
        ),
    ] {
        assert_eq!(checked(answer), expected);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn only_adds_remarks(answer in "(`|```|\"|“|”|\n|:|cart\\.rs|x\\.rs|–|9|1|é| ){0,20}") {
        let remarks = regex::Regex::new(r" \[[^\]]*\]").unwrap();
        prop_assert_eq!(remarks.replace_all(&checked(&answer), "").into_owned(), answer);
    }
}
