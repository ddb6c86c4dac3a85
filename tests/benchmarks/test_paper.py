from benchmarks import paper


def test_xor_fits_the_complex_structure_and_unanimity_does_not():
    xor, unanimity = (
        paper.held_out_scores(paper.METHODS[name], paper.complex_structure, draws=1)[0, 0]
        for name in ("XOR of 2", "unanimity of 2")
    )
    assert xor > 0.9 > unanimity


def test_two_members_solve_the_corners_and_one_cannot():
    assert paper.corners_solved(paper.CORNER_METHODS["XOR of 2"], seeds=2) == 2
    assert paper.corners_solved(paper.CORNER_METHODS["one hyperplane"], seeds=2) == 0
