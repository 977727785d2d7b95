"""Generated problems: single modes, mixtures, curves, rare types, tiny classes, few rows and bags of words."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

type Problem = tuple[np.ndarray | sp.csr_array, np.ndarray]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> int:
    return round(np.exp(rng.uniform(np.log(low), np.log(high))))


def _dims(rng: np.random.Generator) -> int:
    return int(rng.choice([1, 2, 2, 3, log_uniform(rng, 4, 16), log_uniform(rng, 4, 40), log_uniform(rng, 16, 200)]))


def _rows(rng: np.random.Generator, least: int) -> int:
    return log_uniform(rng, least, max(2 * least, rng.choice([3000, 20_000, 120_000], p=[0.7, 0.2, 0.1])))


def _mode(rng: np.random.Generator, shape: str, rows: int, dims: int) -> np.ndarray:
    """Rows around one mode, with a mean of 0 and a deviation of 1 in each column."""
    size = rows, dims
    match shape:
        case "uniform":
            return rng.uniform(-(3**0.5), 3**0.5, size)
        case "ball":  # of radius 1, unlike the others
            steps = rng.standard_normal(size)
            return steps / np.linalg.norm(steps, axis=1, keepdims=True) * rng.random((rows, 1)) ** (1 / dims)
        case "gamma":
            order = rng.choice([1, 1, 2, 4])
            return (rng.gamma(order, size=size) - order) / order**0.5
        case "lognormal":
            variance = rng.uniform(0.3, 1.2) if dims <= 4 else rng.uniform(0.05, 0.3)
            return (rng.lognormal(-variance / 2, variance**0.5, size) - 1) / np.expm1(variance) ** 0.5
        case "student":
            freedom = rng.uniform(3, 8)
            return rng.standard_t(freedom, size) * (1 - 2 / freedom) ** 0.5
    return rng.standard_normal(size)


def _stretch(rng: np.random.Generator, dims: int, spread: float) -> np.ndarray:
    """A random rotation of axes whose log lengths have this deviation."""
    return np.exp(spread * rng.standard_normal(dims))[:, None] * np.linalg.qr(rng.standard_normal((dims, dims)))[0]


def one_mode(rng: np.random.Generator) -> Problem:
    shape, dims = (
        rng.choice(["gaussian", "uniform", "uniform", "ball", "gamma", "gamma", "lognormal", "student"]),
        _dims(rng),
    )
    rows = min(_rows(rng, rng.choice([8, 40, 40, 200])), 400_000 // dims)
    X = _mode(rng, shape, rows, dims)
    return X @ _stretch(rng, dims, rng.choice([0, 0, 0, 0.3, 0.7])), np.zeros(rows, int)


def _centres(rng: np.random.Generator, count: int, dims: int, gap: float) -> np.ndarray:
    """Each is from one to a few gaps from an earlier one, and at least a gap from all."""
    free, slack = min(dims, log_uniform(rng, 1, 2 * dims)), rng.choice([0, 0.2, 1])
    centres = np.zeros((1, dims))
    while len(centres) < count:
        step = np.pad(rng.standard_normal(free), (0, dims - free))
        new = rng.choice(centres) + step / np.linalg.norm(step) * gap * (1.001 + slack * rng.exponential())
        if np.linalg.norm(centres - new, axis=1).min() >= gap:
            centres = np.vstack([centres, new])
    return centres


def mixture(rng: np.random.Generator) -> Problem:
    dims, count = _dims(rng), log_uniform(rng, 2, rng.choice([4, 10, 60]))
    shares = np.exp(rng.choice([0, 0, 0.5, 1]) * rng.standard_normal(count))
    sizes = np.maximum(shares / shares.sum() * min(_rows(rng, 40 * count), 400_000 // dims), 12).astype(int)
    shape = rng.choice(["gaussian"] * 5 + ["uniform", "gamma", "student"])
    variety = rng.choice([0, 0, 0.15, 0.35])
    centres = _centres(rng, count, dims, rng.uniform(3, 6.5) * (1 + variety))
    X = np.vstack(
        [
            centre + _mode(rng, shape, size, dims) @ _stretch(rng, dims, variety) * np.exp(variety * rng.normal())
            for centre, size in zip(centres, sizes, strict=True)
        ]
    )
    return _with_scatter(rng, X @ _stretch(rng, dims, rng.choice([0, 0, 0.3])), np.arange(count).repeat(sizes), 0.1)


def packed(rng: np.random.Generator) -> Problem:
    """Blobs in two or three columns that press on each other: unequal, stretched, or even and touching."""
    dims, count = rng.choice([2, 2, 2, 3]), log_uniform(rng, 2, rng.choice([4, 12, 120]))
    shape = rng.choice(["gaussian", "gaussian", "gaussian", "student", "ball", "ball"])
    widths, stretch = (
        rng.lognormal(0, rng.choice([0, 0.25, 0.8 if count < 10 else 0.4]), count),
        rng.choice([0, 0.15, 0.4]),
    )
    reach = widths * (rng.uniform(0.95, 1.2) if shape == "ball" else rng.uniform(1.4, 2.5))
    centres = np.zeros((count, dims))
    for new in range(1, count):
        hosts, steps = rng.integers(new, size=60), rng.standard_normal((60, dims))
        tries = centres[hosts] + steps * ((reach[hosts] + reach[new]) / np.linalg.norm(steps, axis=1))[:, None]
        overlaps = (reach[:new] + reach[new] - cdist(tries, centres[:new])).max(axis=1)
        centres[new] = tries[(overlaps.clip(min=1e-6) + 1e-9 * np.linalg.norm(tries, axis=1)).argmin()]
    shares = widths ** rng.uniform(-1, dims) * rng.lognormal(0, 0.3, count)
    sizes = np.maximum(shares / shares.sum() * _rows(rng, int(30 * count**1.3)), 25).astype(int)
    parts = [
        centre + width * _mode(rng, shape, size, dims) @ _stretch(rng, dims, stretch * (shape != "ball"))
        for centre, width, size in zip(centres, widths, sizes, strict=True)
    ]
    return _with_scatter(rng, np.vstack(parts), np.arange(count).repeat(sizes), 0.1)


def _with_scatter(rng: np.random.Generator, X: np.ndarray, y: np.ndarray, chance: float) -> Problem:
    if (
        X.shape[1] <= 3 and np.bincount(y).min() >= 200 and rng.random() < 0.5
    ):  # more evenly spaced than by chance, as if drawn
        kept = KDTree(X, leafsize=1).indices[:: rng.choice([3, 8])]
        X, y = X[kept], y[kept]
    count = int(len(y) * rng.uniform(0.02, 0.15) * (rng.random() < chance))
    return np.vstack([X, rng.uniform(X.min(axis=0), X.max(axis=0), (count, X.shape[1]))]), np.r_[y, np.full(count, -1)]


def rare_type(rng: np.random.Generator) -> Problem:
    dims, common, rare = log_uniform(rng, 2, 60), log_uniform(rng, 1, 6), log_uniform(rng, 1, 3)
    sizes = [min(_rows(rng, 1500), 600_000 // dims) // common] * common + [
        log_uniform(rng, 8, 120) for _ in range(rare)
    ]
    y = np.arange(len(sizes)).repeat(sizes)
    widths = rng.lognormal(0, rng.choice([0, 0.15]), (len(sizes), 1))[y]
    return _centres(rng, len(sizes), dims, rng.uniform(6, 11))[y] + widths * rng.standard_normal((len(y), dims)), y


def tiny_classes(rng: np.random.Generator) -> Problem:
    dims, count, usual = log_uniform(rng, 2, 200), log_uniform(rng, 2, 150), log_uniform(rng, 4, 25)
    y = np.arange(count).repeat(rng.integers(max(3, usual // 2), 3 * usual // 2 + 1, count))
    gap = rng.uniform(1, 2) * (4 + dims**0.5 * 0.7)
    return _centres(rng, count, dims, gap)[y] + rng.standard_normal((len(y), dims)), y


def blended_classes(rng: np.random.Generator) -> Problem:
    """Classes whose centres are themselves a sample of some wider spread, so that some pairs overlap."""
    dims, count = log_uniform(rng, 4, 120), log_uniform(rng, 3, 150)
    usual = log_uniform(rng, 8, max(10, min(300, 3000 / count)))
    y = np.arange(count).repeat(np.maximum(5, usual * rng.lognormal(0, rng.choice([0, 0.3, 0.7]), count)).astype(int))
    spectrum = np.arange(1, dims + 1) ** -rng.uniform(0, 1)
    centres = rng.standard_normal((count, dims)) * spectrum
    nearest = np.median(np.sort(np.linalg.norm(centres[:, None] - centres, axis=2))[:, 1])
    noise = rng.standard_normal((len(y), dims)) * spectrum ** rng.uniform(0, 1) * rng.lognormal(0, 0.2, (count, 1))[y]
    noise *= nearest / np.linalg.norm(noise, axis=1).mean() * dims**0.25 * rng.uniform(0.25, 0.5)
    return centres[y] + noise * rng.lognormal(0, rng.uniform(0, 0.25), (len(y), 1)), y


def shells(rng: np.random.Generator) -> Problem:
    """Spheres and rings around one centre, perhaps with a blob there."""
    dims, count, width = rng.choice([2, 3, 3, 5]), rng.integers(1, 4), rng.uniform(0.01, 0.13)
    y = np.arange(count).repeat(_rows(rng, 600) // count)
    radii = y[:, None] + rng.choice([0, 1]) + width * rng.standard_normal((len(y), 1))
    steps = rng.standard_normal((len(y), dims))
    return np.where(radii < 0.5, width * steps, radii * normalize(steps)), y


def spirals(rng: np.random.Generator) -> Problem:
    """Arms that wind around each other, and thin out as they go."""
    arms, turns = rng.integers(2, 5), rng.uniform(0.7, 1.8)
    size = log_uniform(rng, 40 * arms * turns**2 / 2 + 40, 1500)
    y = np.arange(arms).repeat(size)
    steps = np.tile(np.arange(size), arms) + rng.choice([0.1, 0.5, 3]) * rng.standard_normal(len(y))
    along = (steps / size).clip(min=0) ** rng.uniform(0.6, 1.2)
    points = (along + rng.uniform(0.1, 0.4)) * np.exp(2j * np.pi * (turns * along + y / arms))
    blur = rng.choice([0.01, 0.05, 0.1]) / (turns * arms) * rng.standard_normal((len(y), 2))
    return np.c_[points.real, points.imag] + blur, y


def few_rows(rng: np.random.Generator) -> Problem:
    dims, count = _dims(rng), rng.integers(1, 5)
    y = np.arange(count).repeat(rng.integers(3, log_uniform(rng, 5, 25), count))
    return _centres(rng, count, dims, rng.uniform(1.2, 2.5) * (4 + dims**0.5))[y] + rng.standard_normal(
        (len(y), dims)
    ), y


def styled_classes(rng: np.random.Generator) -> Problem:
    """Classes as real ones come: each a family of styles, spread along its own few directions, and all of it warped."""
    latent, count = log_uniform(rng, 4, 60), log_uniform(rng, 2, 100)
    usual = log_uniform(rng, 12, max(15, min(2000, rng.choice([5000, 25_000], p=[0.7, 0.3]) / count)))
    sizes = np.clip(usual * rng.lognormal(0, rng.choice([0, 0.4, 0.9, 1.4]), count), 8, 5000).astype(int)
    spectrum = np.arange(1, latent + 1) ** -rng.uniform(0, 0.7)
    families = rng.standard_normal((log_uniform(rng, 1, count), latent)) * rng.uniform(0, 1.3)
    centres = (rng.choice(families, count) + rng.standard_normal((count, latent))) * spectrum
    nearest = np.median(np.sort(np.linalg.norm(centres[:, None] - centres, axis=2))[:, 1])
    styles, style_gap, free = log_uniform(rng, 1, max(4, usual / 8)), rng.uniform(0, 0.6), log_uniform(rng, 1, 10)
    length, blur = rng.uniform(0.1, 0.6), rng.uniform(0.03, 0.2) * latent**-0.25
    parts = []
    for centre, size in zip(centres, sizes, strict=True):
        kinds = 1 + rng.poisson(styles - 1)
        style = rng.choice(kinds, size, p=rng.dirichlet(np.ones(kinds)))
        offsets = rng.standard_normal((kinds, latent)) * style_gap / latent**0.5
        axes = rng.standard_normal((free, latent)) * length / (latent * free) ** 0.5
        noise = blur * rng.standard_normal((size, latent)) * rng.lognormal(0, 0.25, (size, 1))
        spread = offsets[style] + _mode(rng, rng.choice(["gaussian", "gamma"]), size, free) @ axes + noise
        parts.append(centre + nearest * rng.lognormal(0, 0.25) * spread)
    X, y = np.vstack(parts), np.arange(count).repeat(sizes)
    # Some rows lie between their class and another.
    drift = rng.beta(1, 3, (len(y), 1)) * (rng.random((len(y), 1)) < rng.uniform(0, 0.6))
    X += drift * (X[rng.permutation(len(X))] - X)
    if rng.random() < 0.6:
        X = np.tanh(X / X.std() @ rng.standard_normal((latent, 2 * latent)) * rng.uniform(0.3, 1.5) / latent**0.5)
    return X / np.linalg.norm(X, axis=1, keepdims=True) ** rng.choice([0, 1]), y


def curves(rng: np.random.Generator) -> Problem:
    """Bands along arcs, rings and waves, and discs, which keep a little way apart."""
    count, width, is_even = log_uniform(rng, 1, 9), 0.07 * 0.04 ** rng.random() ** 2, rng.random() < 0.6
    gap = max(width, 0.015) * (rng.uniform(4.2, 7) if is_even else rng.uniform(4, 9))
    along, taper = np.linspace(0, 1, 200), rng.choice([1, 1, 1.6])
    spines: list[tuple[np.ndarray, float]] = []
    for _ in range(300):
        turn = rng.choice([0, rng.uniform(1, 4), 2 * np.pi]) * along + rng.uniform(0, 7)
        heading = turn + rng.choice([0, 0, 1]) * np.sin(rng.uniform(5, 15) * along)
        is_disc = rng.random() < 0.25
        spine = np.cumsum(np.c_[np.cos(heading), np.sin(heading)], axis=0) * (not is_disc) * rng.uniform(0.5, 5) / 200
        spine += rng.uniform(-0.4, 0.4, 2) * count**0.5 - spine.mean(axis=0)
        bulge = rng.uniform(0.1, 0.4) * is_disc
        if len(spines) < count and all(cdist(spine, other).min() > gap + bulge + extra for other, extra in spines):
            spines.append((spine, bulge))
    areas = np.array([np.linalg.norm(s[1] - s[0]) * 800 * width + 3 * (b + 2 * width) ** 2 for s, b in spines])
    shares = areas * np.exp(rng.choice([0, 0.5]) * rng.standard_normal(len(spines)))
    sizes = np.maximum(shares / shares.sum() * _rows(rng, 150 * len(spines)), 50).astype(int)
    parts = []
    for (spine, bulge), size in zip(spines, sizes, strict=True):
        place, angle = 199 * rng.random(size) ** taper, rng.uniform(0, 2 * np.pi, size)
        offset = (bulge + 2 * width * is_even) * np.sqrt(rng.random((size, 1))) * np.c_[np.cos(angle), np.sin(angle)]
        blur = width * (not is_even) * rng.standard_normal((size, 2))
        parts.append(np.column_stack([np.interp(place, range(200), axis) for axis in spine.T]) + offset + blur)
    X, y = _with_scatter(rng, np.vstack(parts), np.arange(len(sizes)).repeat(sizes), 0.3 * (len(sizes) > 1))
    return np.c_[X, width * rng.standard_normal((len(y), rng.choice([0, 0, 0, 1, 4])))], y


def cells(rng: np.random.Generator) -> Problem:
    """Principal components of log counts. Types descend from each other, and cells vary in depth and in state."""
    count, genes = log_uniform(rng, 2, 20), 400
    programs = np.zeros((1, genes))
    for _ in range(count - 1):
        change = rng.normal(0, rng.uniform(0.8, 1.6), genes) * (rng.random(genes) < 0.04 * 8 ** rng.random())
        programs = np.vstack([programs, rng.choice(programs) + change])
    sizes = np.maximum(_shares(rng, count, rng.choice([0.3, 1, 1.5])) * log_uniform(rng, 500, 6000), 12).astype(int)
    y = np.arange(count).repeat(sizes)
    states = rng.normal(0, rng.uniform(0.1, 0.5), (count + 2, genes)) * (rng.random((count + 2, genes)) < 0.3)
    logs = rng.normal(0, 1, genes) + programs[y] + rng.standard_normal((len(y), 1)) * states[y]
    logs += rng.standard_normal((len(y), 2)) @ states[count:]
    rates = normalize(np.exp(logs), "l1") * log_uniform(rng, 150, 2000) * rng.lognormal(0, 0.35, (len(y), 1))
    X = np.log1p(normalize(rng.poisson(rates), "l1") * log_uniform(rng, 200, 3000))
    X = (X - X.mean(axis=0)) / (X.std(axis=0) + 0.05) ** rng.choice([0, 1])
    axes, lengths, _ = randomized_svd(X.astype(np.float32), rng.choice([10, 30, 50, 50]), n_iter=2, random_state=0)
    return axes * lengths, y


def _shares(rng: np.random.Generator, count: int, spread: float) -> np.ndarray:
    return (shares := rng.lognormal(0, spread, count)) / shares.sum()


def bags_of_words(rng: np.random.Generator) -> Problem:
    """Words from a common stock, a topic, one of its stories and another topic; as TF-IDF, or as its components."""
    topics, words = 1 if rng.random() < 0.15 else log_uniform(rng, 2, 60), log_uniform(rng, 500, 8000)
    shares = rng.lognormal(0, rng.choice([0, 0.4, 0.9]), topics)
    y = rng.choice(topics, log_uniform(rng, max(200, 25 * topics), rng.choice([3000, 12_000])), p=shares / shares.sum())
    stories = log_uniform(rng, 1, max(4, len(y) / topics / 6)) if topics > 1 else 1
    story = y * stories + (stories * rng.random(len(y)) ** 2).astype(int)
    rows = np.arange(len(y)).repeat(1 + (log_uniform(rng, 8, 120) * rng.lognormal(0, 0.5, len(y))).astype(int))
    lexicons = rng.integers(words, size=(topics * (1 + stories), 300))
    ranks = (np.exp(rng.uniform(0, np.log(300), len(rows))) - 1).astype(int)
    own = lexicons[y[rows], ranks]
    sources = [words ** rng.random(len(rows)) - 1, own, lexicons[topics + story[rows], ranks % 60]]
    sources.append(lexicons[rng.integers(topics, size=len(y))[rows], ranks])
    mix = np.array([rng.uniform(0.5, 2.5), 1, rng.uniform(0, 0.8), rng.uniform(0, 0.4)]) * rng.gamma(
        2, size=(len(y), 4)
    )
    bounds = (mix.cumsum(axis=1) / mix.sum(axis=1, keepdims=True))[rows, :3]
    columns = np.choose((rng.random((len(rows), 1)) > bounds).sum(axis=1), sources).astype(int)
    X = TfidfTransformer(sublinear_tf=True).fit_transform(sp.csr_array((np.ones(len(rows)), (rows, columns))))
    if rng.random() < 0.5:
        axes, lengths, _ = randomized_svd(X, log_uniform(rng, 40, 150), n_iter=2, random_state=0)
        return normalize(axes * lengths), y
    return X, y


# How many problems of each kind the model is fitted on.
KINDS = {
    one_mode: 1400,
    mixture: 700,
    packed: 800,
    curves: 700,
    shells: 80,
    spirals: 100,
    rare_type: 150,
    tiny_classes: 100,
    few_rows: 200,
    blended_classes: 250,
    styled_classes: 500,
    cells: 400,
    bags_of_words: 300,
}
