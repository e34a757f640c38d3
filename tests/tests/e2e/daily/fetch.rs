//! `fetch`, against a server of the test's own.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::mpsc;

use super::*;

const PAGE: &str = r##"<!doctype html><title>T</title><style>p {}</style><nav><a href="/">Home</a></nav>
<div class=sidebar>Menu</div><main><h1>Vec<a href="#vec">§</a></h1><script>track()</script>
<p>A <em>list</em> &amp; <a href="../slice.html" title="Slice">more</a>, see <a href="#push">below</a>.
<pre><code class="language-rust">let v = <a href="/m">vec!</a>[<em>1</em>];
v.len()</code></pre><a href="/run"></a><ul><li>One<li id=two>Two</ul><table><tr><th>A<th>B<tr><td>1<td>2</table></main><footer>Legal</footer>"##;

/// Gives its port, and the path of each request.
fn serve() -> (u16, mpsc::Receiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (seen, paths)) = (listener.local_addr().unwrap().port(), mpsc::channel());
    std::thread::spawn(move || {
        let mut stalled = Vec::new();
        for mut socket in listener.incoming().flatten() {
            let lines = BufReader::new(&socket).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let path = head[0].split(' ').nth(1).unwrap();
            let _ = seen.send(path.to_owned());
            let page = |kind: &str, body: &[u8]| {
                [
                    format!("200 OK\r\nContent-Type: {kind}\r\n\r\n").as_bytes(),
                    body,
                ]
                .concat()
            };
            let html = |text: String| page("text/html", text.as_bytes());
            let answer = match path {
                "/std/vec/" => html(PAGE.to_owned()),
                "/latin" => page("text/plain; charset=\"ISO-8859-1\"", b"caf\xe9 <b>"),
                "/long" => page("text/plain", "é line\n".repeat(6000).as_bytes()),
                "/png" => page("image/png", PNG),
                "/zip" => page("application/zip", b"PK\0"),
                "/huge" => page("text/plain", &vec![b'x'; 9 << 20]),
                "/nested" => html("<ul><li>".repeat(60) + "deep"),
                "/deep" => html("<div>".repeat(200)),
                "/wide" => html("<table><tr>".to_owned() + &"<td>".repeat(200)),
                "/unclosed" => html(format!(
                    "<p>{}{}",
                    String::from_iter((0..100).map(|n| format!("<b x={n}>"))),
                    "<p>x".repeat(100_000)
                )),
                "/links" => html(format!(
                    "<base href=/{}/>{}",
                    "a".repeat(30_000),
                    "<a href=a>x</a>".repeat(5000)
                )),
                "/based" => html("<base href=/v2/ ><a href=a>x</a>".to_owned()),
                "/loop" => b"302 Found\r\nLocation: /loop\r\n\r\n".to_vec(),
                "/stall" => {
                    stalled.push(socket);
                    continue;
                }
                _ if let Some(url) = path.strip_prefix("/to?") => {
                    format!("301 Moved\r\nLocation: {url}\r\n\r\n").into()
                }
                _ => b"404 Not Found\r\n\r\nNo such page".to_vec(),
            };
            let _ = socket.write_all(&[b"HTTP/1.0 ", &answer[..]].concat());
        }
    });
    (port, paths)
}

fn open(permissions: Value) -> Fixture {
    let setup = with_permissions(permissions);
    setup
        .config(|it| it["agents"]["lead"]["tools"] = json!(["web", "subagent"]))
        .open()
}

fn fetch(url: &str) -> Step {
    call("fetch", json!({"url": url}))
}

#[test]
fn a_page_comes_as_markdown_and_other_types_as_they_are() {
    let (test, (port, _)) = (open(json!({"mode": "allow-all"})), serve());
    let get = |path| lead_calls(&test, fetch(&format!("http://127.0.0.1:{port}{path}")));

    let expected = format!(
        "# Vec\n\nA *list* \\& [more](http://127.0.0.1:{port}/std/slice.html), see below. \n\n\
         ```rust\nlet v = vec![1];\nv.len()\n```\n\n- One\n- Two\n\n| A | B |\n| - | - |\n| 1 | 2 |"
    );
    assert_eq!(get("/std/vec/"), expected);
    assert!(get("/to?/std/vec/#two").starts_with("- Two\n"));
    for (path, part) in [
        ("/latin", "café <b>"),
        ("/png", "An image of 1 by 1"),
        ("/nested", "- deep"),
        ("/zip", "binary data (application/zip)"),
        ("/none", "answered 404 Not Found.\n\nNo such page"),
        ("/huge", "over the limit of 8 MiB"),
        ("/deep", "too complex"),
        ("/unclosed", "too complex"),
        ("/links", "too complex"),
        ("/based", "/v2/a)"),
        ("/wide", "too complex"),
        ("/loop", "over 5 redirects"),
        ("/to?file:///etc/passwd", "is not an http or https URL"),
        ("/to?/latin", "[Redirected to http"),
    ] {
        assert_contains(&get(path), part);
    }
}

#[test]
fn a_long_page_comes_in_pieces_that_add_up() {
    let (test, (port, _)) = (open(json!({"mode": "allow-all"})), serve());
    let url = format!("http://localhost:{port}/long");
    let from =
        |offset: usize| lead_calls(&test, call("fetch", json!({"url": url, "offset": offset})));

    let first = from(0);

    let (first, note) = first.split_once("\n[").unwrap();
    assert_eq!(
        note,
        "The page has 48000 bytes. Continue with offset=32768.]"
    );
    assert!(format!("{first}{}\n", from(32768)) == "é line\n".repeat(6000));
    assert_contains(&from(48000), "past its end");
}

#[test]
fn each_host_asks_and_a_name_never_covers_a_private_address() {
    let permissions = json!({"mode": "read-only", "allow": ["WebFetch"], "deny": ["WebFetch(domain:bad.localhost)"]});
    let (test, (port, paths), (other, other_paths)) = (open(permissions), serve(), serve());
    let by_name = format!("http://docs.localhost:{port}");

    assert_asks(&test, fetch(&format!("{by_name}/latin")));
    assert_eq!(paths.try_iter().count(), 0);

    let turn = begin(
        &test,
        fetch(&format!("{by_name}/to?http://127.0.0.1:{other}/latin")),
    );
    let question = test.editor.permission();
    assert_eq!(
        question.label("allow_always").unwrap(),
        format!("Always allow localhost:{port}")
    );
    question.allow_always();
    test.editor.permission().reject();
    turn.finish();
    assert_eq!(
        (paths.try_iter().count(), other_paths.try_iter().count()),
        (1, 0)
    );

    assert_contains(
        &lead_calls(&test, fetch(&format!("{by_name}/latin"))),
        "café",
    );
    assert_asks(&test, fetch(&format!("http://localhost:{other}/latin")));
    let to_denied = format!("{by_name}/to?http://bad.localhost.:{port}/latin");
    assert_contains(&lead_calls(&test, fetch(&to_denied)), "denies it");
}

#[test]
fn a_rule_must_name_a_private_address_and_a_name_asks_too() {
    let (test, (port, _)) = (
        open(json!({"allow": ["WebFetch(domain:localhost)"]})),
        serve(),
    );

    assert_contains(
        &lead_calls(&test, fetch(&format!("http://localhost:{port}/latin"))),
        "café",
    );
    assert_asks(&test, fetch(&format!("http://docs.localhost:{port}/latin")));
    assert_contains(
        &lead_calls(&test, fetch(&format!("http://a:b@localhost:{port}/"))),
        "has a login",
    );
}

#[test]
fn a_cancel_ends_a_request_that_gets_no_answer() {
    let (test, (port, paths)) = (open(json!({"mode": "allow-all"})), serve());
    test.model
        .reply("lead", [fetch(&format!("http://localhost:{port}/stall"))]);
    let turn = test.session.prompt("Go");
    paths.recv_timeout(xtask::monitor::deadline()).unwrap();

    test.session.cancel();

    assert_eq!(turn.stop_reason(), "cancelled");
}

#[test]
fn only_an_agent_that_names_it_has_it() {
    let files = [
        ("../home/.claude/agents/all.md", "---\nmodel: mock:all\n---"),
        (
            "../home/.claude/agents/named.md",
            "---\nmodel: mock:named\ntools: WebFetch\n---",
        ),
    ];
    let setup = setup().config(|it| it["agents"]["worker"] = json!({"model": "mock:worker"}));
    let test = project(setup, ".", &files, "");
    for (agent, expected) in [("worker", false), ("all", false), ("named", true)] {
        test.model.reply(agent, [text("Done.")]);
        lead_calls(&test, task(agent, "work"));
        let tools = test.model.last_request(agent).tool_names();
        assert_eq!(tools.contains(&"fetch".to_owned()), expected, "{agent}");
    }
}

#[test]
fn a_denied_name_of_this_machine_holds_for_its_others() {
    let (test, (port, _)) = (
        open(json!({"mode": "allow-all", "deny": ["WebFetch(domain:127.0.0.1)"]})),
        serve(),
    );
    for host in ["localhost", "[::1]"] {
        assert_contains(
            &lead_calls(&test, fetch(&format!("http://{host}:{port}/latin"))),
            "denies it",
        );
    }
}
