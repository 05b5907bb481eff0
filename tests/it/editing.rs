//! `edit_symbol` and `batch`, from the command line and in the server.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::{Value, json};

use crate::sandbox::{Output, Sandbox};
use crate::server::Server;

const SHOP: &str = "class Cart:\n    @cached\n    def total(self):\n        return 1\n\n    def size(self):\n        return 0\n\n\ndef checkout(cart):\n    return cart.total()";
const CHECKOUT: &str = "def checkout(cart):\n    return 0\n";

fn shop() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("shop.py", SHOP);
    sandbox
}

fn edit(sandbox: &Sandbox, name: &str, source: &str, position: &str) -> Output {
    sandbox.run(&["code", "edit", name, source, "--position", position])
}

/// What a file that held `text` holds after an edit of `f`.
fn edited(file: &str, text: &str, source: &str, position: &str) -> String {
    let sandbox = Sandbox::new();
    sandbox.write(file, text);
    let output = edit(&sandbox, "f", source, position);
    assert_eq!(output.code, 0, "{file}: {output:?}");
    sandbox.read(file)
}

#[test]
fn a_method_lands_at_its_depth_however_it_was_indented() {
    for source in [
        "    @cached\n    def total(self):\n        return 2\n",
        "\n@cached\ndef total(self):\n    return 2",
        "@cached\r\n    def total(self):\r\n        return 2",
    ] {
        let sandbox = shop();
        let output = edit(&sandbox, "total", source, "replace");
        assert_eq!(output.stdout, "Replaced Cart.total: shop.py:2-4\n", "{output:?}");
        assert_eq!(sandbox.read("shop.py"), SHOP.replace("return 1", "return 2"));
    }
}

#[test]
fn a_copy_from_the_first_token_keeps_its_depth() {
    let source = "def f(\n        self,\n    ):\n        pass";
    let text = format!("class A:\n    {source}\n");
    assert_eq!(edited("a.py", &text, source, "replace"), text);
}

#[test]
fn indenting_never_changes_a_string() {
    let source = "def f(self):\n    '''a\n    b'''\n    return ('''c\nd'''\n        'e')";
    assert_eq!(
        edited("a.py", "class A:\n    def f(self): pass\n", source, "replace"),
        "class A:\n    def f(self):\n        '''a\n        b'''\n        return ('''c\nd'''\n            'e')\n"
    );
    assert_eq!(
        edited("a.js", "class A {\n\tf() {}\n}\n", "f() {\n\treturn `a\nb`;\n}", "replace"),
        "class A {\n\tf() {\n\t\treturn `a\nb`;\n\t}\n}\n"
    );
}

#[test]
fn what_surrounds_a_definition_is_kept_once() {
    for (file, text) in [
        ("a.rs", "impl A {\n    /// Doc.\n    #[inline]\n    pub fn f() { old() } // note\n}\n"),
        ("a.rs", "struct A {\n    f: old,\n    g: u8,\n}\n"),
        ("a.ts", "export const f = () => old();\n"),
        ("a.go", "package a\n\n// f does.\nfunc (a *A) f() { old() }\n"),
        ("A.java", "class A {\n  @Override\n  void f() { old(); }\n}\n"),
        ("a.rb", "class A\n  def f\n    old\n  end\nend\n"),
        ("a.c", "static int f(void)\n{\n\treturn old();\n}\n"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(file, text);
        let shown = sandbox.run(&["code", "source", "f"]).stdout;
        let lines: Vec<&str> =
            shown.lines().filter_map(|it| Some(it.split_once('\t')?.1)).collect();
        let source = lines.join("\n").replace("old", "fresh");
        assert_eq!(edited(file, text, &source, "replace"), text.replace("old", "fresh"));
    }
}

#[test]
fn an_insertion_stays_outside_the_decorators_and_follows_the_files_spacing() {
    let (text, source) = ("x = 1\n\n\n@d\ndef f(): pass  # note", "def g(): pass\n");
    assert_eq!(edited("a.py", text, source, "before"), text.replace("@d", "def g(): pass\n\n\n@d"));
    assert_eq!(edited("a.py", text, source, "after"), format!("{text}\n\n\ndef g(): pass"));
}

#[test]
fn line_endings_the_bom_the_mode_and_links_are_kept() {
    let sandbox = Sandbox::new();
    let path = sandbox.write("a.py", "\u{feff}def f():\r\n    return 1\r\n");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o751)).unwrap();
    symlink("a.py", sandbox.project.join("link.py")).unwrap();
    assert_eq!(edit(&sandbox, "f", "def f():\n    return 'é'\n", "replace").code, 0);
    assert_eq!(edit(&sandbox, "f", "def g():\n    pass", "after").code, 0);
    assert_eq!(
        sandbox.read("link.py"),
        "\u{feff}def f():\r\n    return 'é'\r\n\r\ndef g():\r\n    pass\r\n"
    );
    assert!(sandbox.project.join("link.py").is_symlink());
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o751);
}

#[test]
fn a_refused_edit_says_why_and_changes_nothing() {
    let sandbox = shop();
    sandbox.write("other.py", "def size(): pass\na = b = 1\n");
    let latin = sandbox.write("latin.py", b"# caf\xe9\n\ndef latin(): pass\n");
    for (name, source, why) in [
        ("size", "def size(): return 1", "ambiguous"),
        ("checkout", "def checkout(:\n    pass", "no longer parse"),
        ("checkout", "def checkout():\nreturn 1", "no longer parse"),
        ("checkout", "def checkout():\n    a = 1\n      b = 2", "no longer parse"),
        ("checkout", " \n", "empty"),
        ("a", "a = 2", "also defines `b`"),
        ("latin", "def latin(): return 1", "not UTF-8"),
    ] {
        let output = edit(&sandbox, name, source, "replace");
        assert!(output.code == 1 && output.stderr.contains(why), "{source}: {output:?}");
    }
    assert_eq!(sandbox.read("shop.py"), SHOP);
    assert_eq!(fs::read(latin).unwrap(), b"# caf\xe9\n\ndef latin(): pass\n");
}

#[test]
fn a_lost_decorator_or_name_is_reported() {
    let sandbox = shop();
    assert!(
        edit(&sandbox, "total", "def total(self): pass", "replace").stdout.contains("decorators")
    );
    assert!(
        edit(&sandbox, "total", "def sum(self): pass", "replace")
            .stdout
            .contains("no longer defined")
    );
}

#[test]
fn a_change_since_the_agent_read_it_is_not_overwritten() {
    let sandbox = shop();
    let mut server = Server::start(&sandbox);
    let (read, write) =
        (json!({"name": "checkout"}), json!({"name": "checkout", "source": CHECKOUT}));
    server.call("get_source", read.clone()).unwrap();
    sandbox.write("shop.py", SHOP.replace("cart.total()", "theirs"));
    assert!(server.call("edit_symbol", write.clone()).unwrap_err().contains("since you read it"));
    assert!(server.call("get_source", read).unwrap().contains("theirs"));
    server.call("edit_symbol", write.clone()).unwrap();
    server.call("edit_symbol", write).unwrap();

    let expecting = |text| sandbox.run(&["code", "edit", "checkout", CHECKOUT, "--expected", text]);
    assert_eq!((expecting("def checkout(cart): theirs").code, expecting(CHECKOUT).code), (1, 0));
}

#[test]
fn our_rules_and_the_clients_hold_for_an_edit() {
    let cases = [
        ("policies/main.kdl", "rule r { tool edit; path \"shop.py\"; block \"No.\" }"),
        ("policies/main.kdl", "rule r { tool edit; ask \"Sure?\" }"),
        ("policies/main.kdl", "rule r { tool read; path \"shop.py\"; block \"No.\" }"),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Edit(./shop.py)"]}}"#),
        (".claude/settings.json", r#"{"permissions": {"ask": ["Edit"]}}"#),
        (".claude/settings.json", r#"{"permissions": {"deny": ["Read(./shop.py)"]}}"#),
    ];
    for (file, rules) in cases {
        let sandbox = shop();
        sandbox.write(file, rules);
        assert_eq!(edit(&sandbox, "checkout", CHECKOUT, "replace").code, 77, "{rules}");
        assert_eq!(sandbox.read("shop.py"), SHOP);
    }
    let sandbox = Sandbox::new();
    sandbox.write(".claude/hooks/guard.py", SHOP);
    assert!(edit(&sandbox, "checkout", CHECKOUT, "replace").stderr.contains("protected-targets"));
}

fn batch(calls: &[(&str, Value)]) -> Value {
    let calls = calls.iter().map(|(tool, arguments)| json!({"name": tool, "arguments": arguments}));
    json!({"calls": Value::from_iter(calls)})
}

#[test]
fn a_batch_only_reads_and_one_failure_hides_nothing() {
    let sandbox = shop();
    let calls = batch(&[
        ("get_source", json!({"name": "nothing"})),
        ("mcp__tokenpolicy__edit_symbol", json!({"name": "checkout", "source": CHECKOUT})),
        ("run_command", json!({"command": "touch ran"})),
        ("batch", batch(&[("status", json!({}))])),
        ("call_tool", json!({"name": "run_command", "arguments": {"command": "touch ran"}})),
        ("get_source", json!({"name": "total"})),
    ]);
    let mut server = Server::start(&sandbox);
    let answer = server.call("batch", calls).unwrap();
    assert_eq!(answer.matches(" FAILED\n").count(), 5, "{answer}");
    assert!(answer.contains("## 6 get_source\nshop.py:2-4 Cart.total\n"), "{answer}");
    assert!(sandbox.read("shop.py") == SHOP && !sandbox.project.join("ran").exists());
    assert!(server.call("batch", batch(&[])).is_err());
    sandbox.policy("threshold batch-budget 1");
    let twice = batch(&[("status", json!({})), ("status", json!({}))]);
    assert!(server.call("batch", twice).unwrap().contains("calls 2 to 2"));
}

#[test]
fn a_batch_gets_round_no_rule_on_a_tools_name() {
    let calls = batch(&[("get_source", json!({"name": "total"}))]).to_string();
    for (file, rules) in [
        ("policies/main.kdl", "rule r { tool get_source; block \"No.\" }"),
        (".claude/settings.json", r#"{"permissions": {"deny": ["mcp__tokenpolicy__get_source"]}}"#),
        (".claude/settings.json", r#"{"permissions": {"ask": ["mcp__tokenpolicy__get_*"]}}"#),
    ] {
        let sandbox = shop();
        sandbox.write(file, rules);
        let output = sandbox.run(&["call", "batch", &calls]);
        assert!(output.code == 77 && !output.stderr.contains("return"), "{output:?}");
    }
}
