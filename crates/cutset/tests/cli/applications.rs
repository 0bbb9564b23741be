//! The video chain and the segmentation in `models/`.

use crate::support::{Folder, items};

#[test]
fn the_video_chain_ends_verified_and_a_flat_picture_gets_its_graded_colour() {
    let folder = Folder::bundled("video");
    let small = "--platform configs/cpu-split.toml --set width=32 --set height=16 --budget 2";
    let run = folder.json(&format!("run model.toml {small} --frames 6 --rehearsals 0 --pin decode=cpu0,encode=cpu1"));
    assert_eq!(run["verified"], true);
    assert_eq!(items(&run["stages"]).len(), 2);

    // A stream of zeros is a grey picture. The table makes that (134, 128, 115), whose luma is still about 128.
    folder.write("grey.raw", [0; 32 * 16 * 3 / 2]);
    let levels = folder.output::<i8>("coded", &format!("{small} --input stream=grey.raw"));
    let first_level = |plane_start: usize| levels[plane_start];
    assert_eq!([0, 32 * 16, 32 * 16 * 5 / 4].map(first_level), [0, -2, 1]);
}

#[test]
fn the_segmentation_gives_each_patch_of_a_picture_its_own_colour() {
    let folder = Folder::bundled("segments");
    let colour = |row: usize| [[200, 0, 0, 255], [0, 0, 200, 255]][row / 16];
    folder.write("halves.raw", (0..32 * 32).flat_map(|at| colour(at / 32)).collect::<Vec<u8>>());
    let flags =
        "--platform cpu.toml --set width=32 --set height=32 --set clusters=2 --budget 2 --input picture=halves.raw";
    let painted = folder.output::<[u8; 4]>("regions", flags);
    let expected = |at: usize| if at / 32 == 16 { [0, 0, 0, 255] } else { colour(at / 32) };
    assert_eq!(painted, (0..32 * 32).map(expected).collect::<Vec<_>>());
}
