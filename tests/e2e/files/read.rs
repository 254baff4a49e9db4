//! `read`, and the images that come through it or with a prompt.

use std::{fs::File, io::Cursor};

use base64::{Engine, prelude::BASE64_STANDARD};
use image::{DynamicImage, ImageFormat};
use serde_json::{Value, json};
use testkit::{Reply, world};

use super::{assert_error, edit, read, results};

#[test]
fn text_comes_numbered_and_paged_however_it_was_saved() {
    let world = world!();
    world.write("plain", "a\n\tb\nc\n");
    world.write("windows", "\u{feff}a\r\n\tb\r\nc");
    world.write("utf16", b"\xff\xfea\0\n\0\t\0b\0\n\0c\0");
    world.write(world.home.join("mine"), "a\n\tb\nc\n");
    world.write("latin1", b"caf\xe9\n");
    world.write("empty", "");
    world.write("binary", b"\x7fELF\0\0");

    let [plain, windows, utf16, home, page, past, latin1, empty, binary] = results(
        &world,
        [
            read("plain"),
            ("read", json!({"path": "windows", "offset": null})),
            read("utf16"),
            read("~/mine"),
            ("read", json!({"file_path": "plain", "offset": 2, "limit": 1})),
            ("read", json!({"file_path": "plain", "offset": 4})),
            read("latin1"),
            read("empty"),
            read("binary"),
        ],
    );

    assert_eq!([plain, windows, utf16, home], ["1\ta\n2\t\tb\n3\tc\n"; 4]);
    assert_eq!(page, "2\t\tb\n[More lines follow: go on with offset=3]\n");
    assert_error(&past, "past its last line, which is 3");
    assert_eq!(latin1, "1\tcaf\u{fffd}\n[Bytes that are not UTF-8 are shown as \u{fffd}]\n");
    assert_eq!(empty, "[The file is empty]");
    assert_error(&binary, "binary file of 6 bytes");
}

/// A file with a hole in it, which takes no room and would take hours to read.
fn endless(world: &testkit::World) {
    let path = world.write("huge.log", "line\n".repeat(5000));
    File::options().write(true).open(path).unwrap().set_len(1 << 40).unwrap();
}

#[test]
fn a_page_of_a_huge_file_leaves_the_rest_unread() {
    let world = world!();
    endless(&world);
    let [page, change] = results(&world, [read("huge.log"), edit("huge.log", "line", "x")]);
    assert!(page.ends_with("2000\tline\n[More lines follow: go on with offset=2001]\n"));
    assert_error(&change, "up to 64 MB");
}

#[test]
fn a_cancel_ends_a_long_read() {
    let world = world!();
    endless(&world);
    world.model.script([Reply::call("read", json!({"file_path": "huge.log", "offset": 9000}))]);
    let mut run = world.stream("go");
    run.event("tool_started");

    world.run(&["cancel", &world.last_session()]).ok();

    assert!(run.event("tool_result")["content"].as_str().unwrap().starts_with("interrupted"));
    assert_eq!(run.finish().code, Some(130));
}

fn png(width: u32, height: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    DynamicImage::new_rgb8(width, height)
        .write_to(Cursor::new(&mut bytes), ImageFormat::Png)
        .unwrap();
    bytes
}

/// The type and width of the image among `blocks`.
fn image_in(blocks: &Value) -> (&str, u32) {
    let source = &blocks[1]["source"];
    let bytes = BASE64_STANDARD.decode(source["data"].as_str().unwrap()).unwrap();
    (source["media_type"].as_str().unwrap(), image::load_from_memory(&bytes).unwrap().width())
}

#[test]
fn an_image_is_known_by_its_content_and_shrunk_or_refused() {
    let world = world!();
    world.write("small.jpg", png(3, 2));
    world.write("wide.png", png(9000, 9));
    world.write("text.png", "not a picture");
    world.write("half.png", &png(3, 2)[..45]);

    let [small, wide, text, half] =
        results(&world, ["small.jpg", "wide.png", "text.png", "half.png"].map(read));

    assert_eq!(image_in(&small.parse().unwrap()), ("image/png", 3));
    assert_eq!(image_in(&wide.parse().unwrap()), ("image/png", 2000));
    assert!(wide.contains("9000x9, shrunk to 2000x2"), "{wide}");
    assert_eq!(text, "1\tnot a picture\n");
    assert_error(&half, "the image is damaged");
}

#[test]
fn a_prompt_with_a_bad_image_fails_and_the_next_one_works() {
    let world = world!();
    world.model.script([Reply::text("a line")]);
    let mut rpc = world.rpc();
    let session = rpc.open_session(&world.project);
    let mut send = |bytes: &[u8]| {
        let image = json!({"media_type": "image/jpeg", "data": BASE64_STANDARD.encode(bytes)});
        rpc.call(
            "session.prompt",
            json!({"session_id": session, "text": "see", "images": [image]}),
        );
        rpc.event("run_finished")
    };

    assert_eq!(
        send(b"text")["error"],
        "cannot use image 1: it is not a PNG, JPEG, GIF or WebP image"
    );
    assert_eq!(send(&png(9000, 9))["result"], "a line");

    let messages = &world.model.last_request()["messages"];
    assert_eq!(messages.as_array().unwrap().len(), 1);
    assert_eq!(image_in(&messages[0]["content"]), ("image/png", 2000));
}
