import numpy as np
import pytest
from conftest import line

import cutset

FRAMES = np.random.default_rng(1).random((40, 4, 16), np.float32)


def planned(model, **flags):
    return cutset.map(model, budget=1, rehearsals=0, **flags).plan


def test_frames_come_out_in_order_whatever_their_layout():
    model = line()
    given = [np.asfortranarray(FRAMES[0]), FRAMES[1].astype(float), FRAMES[2].ravel(), FRAMES[3].tolist(), *FRAMES[4:]]
    with cutset.Pipeline(model, planned(model)) as pipeline:
        assert pipeline.inputs == [cutset.Port("line.x", np.dtype("f4"), (4, 16))]
        outputs = list(pipeline.stream({"line.x": frame} for frame in given))
    np.testing.assert_array_equal([own["line.y"] for own in outputs], 2 * FRAMES)
    with pytest.raises(cutset.InputError, match="closed"):
        pipeline.take()


def test_a_saved_plan_has_its_constants_and_an_abandoned_stream_leaves_nothing():
    shape = {"shape": ["n", 16]}
    model = line(x=shape, y=shape, kernel={"global": ["16 * n"]}, tables={"constants": {"n": 1}})
    planned(model, set={"n": 4}).save("plan.json")
    with cutset.Pipeline(model, "plan.json") as pipeline:
        next(pipeline.stream({"line.x": frame} for frame in FRAMES))
        [outputs] = pipeline.stream([{"line.x": FRAMES[9]}])
    np.testing.assert_array_equal(outputs["line.y"], 2 * FRAMES[9])


def test_a_bad_frame_is_refused_and_the_pipeline_goes_on():
    model = line()
    with cutset.Pipeline(model, planned(model)) as pipeline:
        for frame, cause in [
            ({"x": FRAMES[0]}, "line.x"),
            ({"line.x": FRAMES[0].T}, "shape"),
            ({"line.x": "a"}, "shape"),
        ]:
            with pytest.raises(cutset.InputError, match=cause):
                pipeline.push(frame)
        assert pipeline.take() is None
        while not pipeline.is_full:
            pipeline.push({"line.x": FRAMES[0]})
        with pytest.raises(cutset.InputError, match="full"):
            pipeline.push({"line.x": FRAMES[0]})
        np.testing.assert_array_equal(pipeline.take()["line.y"], 2 * FRAMES[0])


def test_structs_and_vectors_are_arrays_and_integers_never_wrap():
    source = """typedef struct { uchar kind; float2 at; } Dot;
        __kernel void mark(__global const uchar4 *pixels, __global Dot *dots) {
            int i = get_global_id(0);
            dots[i].kind = pixels[i].w;
            dots[i].at = convert_float2(pixels[i].xy);
        }"""
    arguments = [
        {"name": "pixels", "type": "u8x4", "shape": [2], "access": "read"},
        {"name": "dots", "type": "Dot", "shape": [2], "access": "write"},
    ]
    types = {"Dot": {"fields": [{"name": "kind", "type": "u8"}, {"name": "at", "type": "f32x2"}]}}
    kernels = {"mark": {"source": "k.cl", "global": [2], "args": arguments}}
    model = cutset.Model.from_dict({"types": types, "kernels": kernels}, sources={"k.cl": source})
    with cutset.Pipeline(model, planned(model)) as pipeline:
        [outputs] = pipeline.stream([{"mark.pixels": [[1, 2, 3, 4], [5, 6, 7, 8]]}])
        with pytest.raises(cutset.InputError, match="cannot hold 256"):
            pipeline.push({"mark.pixels": np.full((2, 4), 256)})
    assert outputs["mark.dots"]["kind"].tolist() == [4, 8]
    assert outputs["mark.dots"]["at"].tolist() == [[1, 2], [5, 6]]


def with_a_decoder():
    tasks = {
        "decode": {"time": {"cpu": "1 ms"}, "reads": "packet", "writes": "a"},
        "scale": {"kernel": "line", "bind": {"x": "a", "y": "b"}},
    }
    return line(tables={"tasks": tasks, "buffers": {"packet": {"bytes": 64}}})


def test_a_function_is_a_task_and_gets_its_frames_in_order():
    seen = []

    def decode(packet):
        seen.append(packet[0])
        return packet + 0.5

    model = with_a_decoder()
    with cutset.Pipeline(model, planned(model), tasks={"decode": decode}) as pipeline:
        outputs = list(pipeline.stream({"packet": np.full(64, number, np.uint8)} for number in range(20)))
    assert [own["b"][3, 15] for own in outputs] == [2 * number + 1 for number in range(20)]
    assert seen == list(range(20))


def test_a_function_gets_a_buffer_that_it_updates_in_the_models_order():
    source = "__kernel void less(__global int *total, __global const int *part) { *total += *part; }"
    arguments = [
        {"name": "total", "type": "i32", "shape": [1], "access": "read_write"},
        {"name": "part", "type": "i32", "shape": [1], "access": "read"},
    ]
    kernels = {"less": {"source": "k.cl", "global": [1], "args": arguments}}
    model = cutset.Model.from_dict({"kernels": kernels}, sources={"k.cl": source})
    with cutset.Pipeline(model, planned(model), tasks={"less": lambda total, part: total - part}) as pipeline:
        [outputs] = pipeline.stream([{"less.total": [10], "less.part": [3]}])
    assert outputs["less.total.out"].tolist() == [7]


def test_a_tasks_exception_reaches_the_caller():
    model = with_a_decoder()
    with cutset.Pipeline(model, planned(model), tasks={"decode": lambda packet: {}["key"]}) as pipeline:
        with pytest.raises(KeyError, match="key"):
            list(pipeline.stream([{"packet": np.zeros(64, np.uint8)}] * 9))


def test_a_stream_gives_every_good_frame_before_it_raises_and_never_anothers():
    model = line()
    with cutset.Pipeline(model, planned(model)) as pipeline:
        outputs = []
        with pytest.raises(cutset.InputError, match="not a ndarray"):
            for own in pipeline.stream([*({"line.x": frame} for frame in FRAMES), FRAMES[0]]):
                outputs.append(own["line.y"])
        np.testing.assert_array_equal(outputs, 2 * FRAMES)

        streams = [pipeline.stream({"line.x": frame} for frame in FRAMES) for _ in range(2)]
        with pytest.raises(cutset.InputError, match="a later stream"):
            list(zip(*streams, strict=True))
