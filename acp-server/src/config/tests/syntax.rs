//! Encodings, YAML's own features, and the limits on both.

use proptest::prelude::*;

use super::*;

const PLAIN: &str = "\
agents:
  a:
    system_prompt: |
      Café
      au lait
    model: ollama:x
    max_tokens: 10
  b:
    model: ollama:x
    max_tokens: 20
";

fn everything(config: &Config) -> String {
    format!("{config:?}")
}

#[test]
fn any_way_of_saving_or_typing_gives_the_same_pool() {
    let expected = Home::from(PLAIN).outcome(None, everything);
    assert!(expected.contains(r"Café\nau lait"), "{expected}");
    let marked = format!("\u{feff}{PLAIN}");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    let merged = "\
x-base: &base {model: 'ollama:x', max_tokens: 10}
agents:
  a: {<<: *base, system_prompt: \"Café\\nau lait\"}
  b: {max_tokens: '20', <<: *base, description: ~}
";
    let variants: [Vec<u8>; 7] = [
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
        PLAIN.replace('\n', "\r\n").into(),
        PLAIN.replace('\n', "\r").into(),
        format!("# mine\n---\n{PLAIN}...\n").into(),
        merged.into(),
    ];
    for bytes in variants {
        check(Home::new().config(bytes), everything, &expected);
    }
    check(
        Home::new().config(utf16(PLAIN, u16::to_le_bytes)),
        everything,
        "error: agents.yml:1: this is not text, or is UTF-16 with no byte order mark; save the file as UTF-8",
    );
}

#[test]
fn a_warning_under_an_anchor_is_given_once() {
    check(
        "agents:\n  a: &a\n    avatar: x\n  b: *a\n  c: {<<: *a}",
        names,
        "a* b c\nwarning: agents.yml:3: `avatar` means nothing to acp-server and is ignored",
    );
}

#[test]
fn broken_yaml() {
    for (yaml, expected) in [
        (
            "agents:\n  a: {}\n  a: {}",
            "3: `a` is given twice; remove or rename one",
        ),
        (
            "limits: {}\n---\nagents: {}",
            "3: a second YAML document starts here; remove the `---` before it",
        ),
        (
            "agents: !include a.yml",
            "1: the tag `!include` is not supported; write the value itself, in quotes if it starts with `!`",
        ),
        (
            "agents:\n\ta: {}",
            "2: this is not valid YAML (tabs disallowed within this context (block indentation)); indent with spaces, not tabs",
        ),
        (
            "agents:\n  a: b: c",
            "2: this is not valid YAML (mapping values are not allowed in this context); check the indentation, and quote text that holds `: `",
        ),
        (
            "agents:\n\u{a0}\u{a0}a: {}",
            "2: this line is indented with a special space, such as a no-break one; use plain spaces",
        ),
    ] {
        check(yaml, names, &format!("error: agents.yml:{expected}"));
    }
    check(
        Home::new().config(b"agents:\n  caf\xe9: {}"),
        names,
        "caf\u{fffd}*\nwarning: agents.yml:2: some bytes are not valid text, and are read as \u{fffd}; save the file as UTF-8",
    );
}

#[test]
fn size_depth_and_aliases_are_limited() {
    const EXPANDED: &str = "error: agents.yml:1: with its aliases expanded, the file is over the limit of 100000 values or 16 MiB; repeat less";
    let repeated = |value: String, times| format!("x-a: [&a {value}, {}]", "*a, ".repeat(times));
    for (yaml, expected) in [
        (
            "#".repeat((1 << 20) + 1),
            "error: agents.yml: the file is over the limit of 1 MiB; check that it is the right one",
        ),
        (
            format!("x-a: {}{}", "[".repeat(32), "]".repeat(32)),
            "error: agents.yml:1: values are nested more than 32 deep; flatten them",
        ),
        (
            format!("x-a: {}{}", "[".repeat(31), "]".repeat(31)),
            "lead* explorer worker",
        ),
        (repeated(format!("[{}]", "x, ".repeat(400)), 400), EXPANDED),
        (repeated("x".repeat(100_000), 200), EXPANDED),
    ] {
        check(yaml, names, expected);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(27), ..ProptestConfig::default() })]

    #[test]
    fn a_damaged_file_gives_a_pool_or_one_line(
        start in 0..PLAIN.len(),
        length in 0..8_usize,
        damage in r##"[-:\[\]{}&*!|>'"#~?<a1é \n\t]{0,6}"##,
        noise in prop::collection::vec(any::<u8>(), 0..3),
    ) {
        let mut bytes = PLAIN.as_bytes().to_vec();
        bytes.splice(start..PLAIN.len().min(start + length), damage.bytes().chain(noise));
        match Home::new().config(bytes).load(None) {
            Ok(config) => prop_assert!(names(&config).contains('*') && everything(&config).len() < 20_000),
            Err(error) => prop_assert!(error.to_string().lines().count() == 1 && error.to_string().len() < 1000),
        }
    }
}

#[test]
fn a_no_break_space_after_a_colon_is_named() {
    for yaml in [
        "default_agent:\u{a0}a\n\nagents: {a: {}}",
        "limits:\n  max_depth:\u{a0}2",
    ] {
        let outcome = Home::from(yaml).outcome(None, names);
        assert!(outcome.contains("replace the no-break space"), "{outcome}");
    }
}
