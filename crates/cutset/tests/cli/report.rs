//! The HTML report, as headless Chromium shows it.

use serde_json::{Value, json};

use crate::support::{Folder, items};

const MARKUP: &str = "</script><img src=x onerror=document.title='taken'>";

/// The value of `expression`, in the page once its own script has run.
pub fn in_browser(folder: &Folder, expression: &str) -> Value {
    in_window(folder, 1200, expression)
}

/// Chromium's own window has a least width, so the page is in a frame of this one.
fn in_window(folder: &Folder, width: u32, expression: &str) -> Value {
    let probe = format!(
        "<script>const all = (selector) => [...document.querySelectorAll(selector)], texts = (selector) => all(selector).map((one) => one.textContent);
         const answer = encodeURIComponent(JSON.stringify({expression})); parent.document.body.replaceChildren(`ANSWER ${{answer}} `)</script>"
    );
    let page = folder.read("cutset-report.html").replace("</body>", &format!("{probe}</body>"));
    let quoted = page.replace('&', "&amp;").replace('"', "&quot;");
    folder.write(
        "probe.html",
        format!("<meta charset=utf-8><body><iframe width={width} height=800 srcdoc=\"{quoted}\"></iframe>"),
    );
    // Chromium refuses to start its sandbox as root.
    let browse = r#"chromium --headless --disable-gpu --no-first-run --disable-background-networking --disable-component-update \
        $([ "$(id -u)" != 0 ] || echo --no-sandbox) --user-data-dir=profile --dump-dom probe.html"#;
    let page = folder.shell(&format!("unset TMPDIR; {browse}")).ending(0).out;
    let encoded =
        page.split(">ANSWER ").nth(1).and_then(|rest| rest.split(' ').next()).unwrap_or_else(|| panic!("{page}"));
    serde_json::from_slice(&percent_decoded(encoded)).unwrap()
}

fn percent_decoded(text: &str) -> Vec<u8> {
    let mut parts = text.split('%');
    let mut bytes = parts.next().unwrap().as_bytes().to_vec();
    for part in parts {
        let (digits, plain) = part.split_at(2);
        bytes.push(u8::from_str_radix(digits, 16).unwrap());
        bytes.extend(plain.bytes());
    }
    bytes
}

#[test]
fn the_report_has_every_section_and_names_and_logs_stay_text() {
    let tasks = format!(
        "[tasks]\n\"{MARKUP}\" = {{ kernel = 'line', bind.y = 'M', pin = 'cpu0' }}\nb = {{ kernel = 'line', bind.x = 'M', pin = 'cpu1' }}"
    );
    let folder = Folder::line(&format!("parameters.WG = [4, 8, 16, 48]\n{tasks}"));
    folder.edit("line.cl", "__kernel", &format!("#if WG == 16\n#error \"{MARKUP}\"\n#endif\n__kernel"));
    let explored = folder.json("explore model.toml --platform configs/cpu-split.toml --frames 40 --sweep n=256,512");
    assert_eq!(explored["report"]["file"], "cutset-report.html");
    let probe = "{ title: document.title, images: all('img').length, sections: texts('h2'), tiles: texts('.value'), summary: texts('.study b')[0],
        log: texts('.log pre')[0], cuts: all('.graph .cut').length, spans: all('#timeline rect').length, links: all('[src], link').length }";
    let page = in_browser(&folder, probe);
    assert_eq!(page["sections"], json!(["Placement", "Loads", "Timeline", "Pruning", "Tuning", "Sweeps"]));
    assert!(page["title"].as_str().unwrap().ends_with("cutset report"), "{page}");
    assert_eq!(page["images"], 0, "{page}");
    assert_eq!(page["links"], 0, "{page}");
    assert_eq!(page["summary"], MARKUP, "{page}");
    assert!(page["log"].as_str().unwrap().contains(MARKUP), "{page}");
    assert_eq!(page["tiles"][2], "Optimal", "{page}");
    assert_eq!(page["cuts"], 1, "{page}");
    assert!(page["spans"].as_u64() > Some(5), "{page}");

    // The same run is shown again, and nothing runs for it.
    std::fs::remove_file(folder.path("cutset-report.html")).unwrap();
    folder.json("report model.toml --platform configs/cpu-split.toml --set n=256");
    assert_eq!(in_browser(&folder, probe)["tiles"][0], page["tiles"][0]);
}

#[test]
fn fifty_thousand_trials_are_sorted_filtered_and_paged() {
    let row = |at: u32| {
        if at % 100 == 7 {
            format!("{},{},,compile\n", at / 250, at % 250)
        } else {
            format!("{},{},{},ok\n", at / 250, at % 250, 60_000 - at)
        }
    };
    let recording = format!("A,B,time_ms,status\n{}", (0..50_000).map(row).collect::<String>());
    let folder = Folder::with(&[
        ("model.toml", "kernels.k = { space_only = true, parameters = { A = 'range(200)', B = 'range(250)' } }"),
        ("r.csv", &recording),
    ]);
    folder.json("report model.toml --replay r.csv --strategy exhaustive");
    let probe = "(() => {
        const state = () => [texts('.trials tbody tr:first-child td').slice(1, 5), texts('.controls span')[0]], states = [state()];
        for (const selector of ['.trials th:nth-child(3) button', '.controls button:last-child']) all(selector)[0].click(), states.push(state());
        Object.assign(all('select')[0], { value: 'build_failed' }).onchange();
        return { states: [...states, state()], matters: texts('.panels td code'), elements: all('*').length };
    })()";
    let page = in_browser(&folder, probe);
    let expected = json!([
        [["ok", "10 s", "199", "249"], "1–15 of 50000"],
        [["ok", "60 s", "0", "0"], "1–15 of 50000"],
        [["ok", "60 s", "0", "16"], "16–30 of 50000"],
        [["build_failed", "", "0", "7"], "1–15 of 500"]
    ]);
    assert_eq!(page["states"], expected);
    assert_eq!(page["matters"], json!(["A", "B"]));
    assert!(page["elements"].as_u64() < Some(1000), "{page}");
}

#[test]
fn a_graph_of_500_tasks_has_a_place_for_each() {
    let tasks: Vec<_> = (0..500).map(|at| json!({ "name": format!("t{at}"), "time": [9, 10, 12] })).collect();
    let buffer = |at: usize| json!({ "name": format!("b{at}"), "producer": at, "consumers": [at + 1 + at % 3], "h2d": [1, 1, 1], "d2h": [1, 1, 1] });
    let graph = json!({ "devices": [{ "name": "a" }, { "name": "b" }, { "name": "c" }], "tasks": tasks, "buffers": (0..497).map(buffer).collect::<Vec<_>>() });
    let folder = Folder::with(&[("costs.json", &graph.to_string())]);
    folder.json("report costs.json --time-limit 1");
    let places =
        in_browser(&folder, "all('.graph g rect').map((node) => [node.getBBox().x, node.getBBox().y].map(Math.floor))");
    assert_eq!(items(&places).iter().map(Value::to_string).collect::<std::collections::HashSet<_>>().len(), 500);
}

#[test]
fn an_exploration_without_an_answer_still_has_a_report_with_the_logs() {
    let folder = Folder::line("parameters.WG = [8]");
    folder.edit("line.cl", "1.0f", "undeclared_name");
    folder.run("explore model.toml --platform cpu.toml").ending(1);
    assert!(folder.read("cutset-report.html").matches("undeclared_name").count() >= 2);
}

/// The edges that pass through a node's box, by points a pixel apart.
const HIDDEN_EDGES: &str = "(() => {
    const boxes = all('.graph g rect').map((node) => node.getBBox());
    const isInside = ({ x, y }) => boxes.some((box) => x > box.x + 0.2 && x < box.x + box.width - 0.2 && y > box.y + 0.2 && y < box.y + box.height - 0.2);
    const points = (edge) => Array.from({ length: edge.getTotalLength() }, (_, at) => edge.getPointAtLength(at));
    return all('.graph .edge').filter((edge) => points(edge).some(isInside)).length;
})()";

/// So many tasks in layers of three, with edges that skip layers. The device `slow` has the first third of them.
fn layered_costs(count: usize) -> Folder {
    let pin = |at: usize| ["slow", "fast", "other"][3 * at / count];
    let tasks: Vec<_> =
        (0..count).map(|at| json!({ "name": format!("t{at}"), "time": [10, 30 + at, 10], "pin": pin(at) })).collect();
    let buffer = |at: usize| {
        let consumers: Vec<_> = [at + 3, at + 7, at + 13].into_iter().filter(|reader| *reader < count).collect();
        json!({ "name": format!("b{at}"), "producer": at, "consumers": consumers, "h2d": [1, 1, 1], "d2h": [1, 1, 1] })
    };
    let devices = ["fast", "slow", "other"].map(|name| json!({ "name": name }));
    let graph = json!({ "devices": devices, "tasks": tasks, "buffers": (0..count).map(buffer).collect::<Vec<_>>() });
    Folder::with(&[("costs.json", &graph.to_string())])
}

#[test]
fn the_page_opens_with_the_bottleneck_and_no_edge_passes_behind_a_box() {
    for count in [36, 120] {
        let folder = layered_costs(count);
        let mapping = folder.json("map costs.json");
        folder.json("report costs.json");
        let probe = format!(
            "{{ first: all('#answer > *')[0].id, headline: texts('.headline'), help: texts('#bottleneck li'), hidden: {HIDDEN_EDGES},
               edges: all('.graph .edge').length, totals: texts('.graph .total'), marks: all('.graph .limit').map((mark) => mark.previousSibling.previousSibling.textContent),
               loads: texts('.loads tbody td:nth-child(3)') }}"
        );
        let page = in_browser(&folder, &probe);
        assert_eq!(
            [&page["first"], &page["headline"], &page["marks"]],
            [&json!("bottleneck"), &json!(["Stage 1 on slow"]), &json!(["stage 1 on slow"])]
        );
        assert!(page["help"][0].as_str().unwrap().starts_with(&format!("A faster `t{}`", count / 3 - 1)), "{page}");
        assert_eq!(page["totals"][0], format!("{} tasks, {} a frame", count / 3, mapping["value"]));
        assert_eq!(page["loads"][1], mapping["value"].to_string());
        assert_eq!([&page["hidden"], &page["edges"]], [0, 3 * count - 23], "{count} tasks");
    }
}

#[test]
fn an_unproved_placement_says_so_at_the_top() {
    let folder = layered_costs(120);
    folder.write("costs.json", folder.read("costs.json").replace("\"pin\"", "\"source_ids\""));
    folder.json("report costs.json --solver local --time-limit 0.2");
    let page = in_browser(&folder, "{ help: texts('#bottleneck li').join(' '), tiles: texts('.value').join(' ') }");
    assert!(page["help"].as_str().unwrap().contains("none is proved"), "{page}");
    assert!(page["tiles"].as_str().unwrap().contains("Gap of"), "{page}");
}

#[test]
fn in_a_narrow_window_text_stays_readable_and_the_pagers_buttons_stay_put() {
    let tasks = "[tasks]\na = { kernel = 'line', bind.y = 'M', pin = 'cpu0' }\nb = { kernel = 'line', bind.x = 'M', pin = 'cpu1' }";
    let folder = Folder::line(&format!("parameters = {{ WG = [16], STYLE = 'range(18)' }}\n{tasks}"));
    folder.edit("line.cl", "__kernel", "#if STYLE > 1\n#error no such style\n#endif\n__kernel");
    folder.json("explore model.toml --platform configs/cpu-split.toml --rehearsals 0 --frames 20");
    let probe = "(() => {
        const places = () => all('.controls button').slice(0, 2).map((button) => [button.offsetLeft, button.offsetTop]), before = places();
        all('.controls button')[1].click();
        const graph = all('.graph')[0];
        return { before, after: places(), position: texts('.controls span')[0], heading: all('.study summary')[0].textContent,
            overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
            smallest: 11 * graph.getBoundingClientRect().width / graph.viewBox.baseVal.width };
    })()";
    let page = in_window(&folder, 390, probe);
    assert_eq!(
        [&page["after"], &page["position"], &page["overflow"]],
        [&page["before"], &json!("16–18 of 18"), &json!(0)]
    );
    assert!(page["smallest"].as_f64() >= Some(10.0), "{page}");
    let heading = page["heading"].as_str().unwrap();
    assert!(heading.contains("tuned for cpu0") && heading.contains("16 failed"), "{page}");
}
