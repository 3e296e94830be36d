"""Following the camera: corners get a place in the scene from the depth, and then fix its pose."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from relight.arrays import Array
from relight.scene.estimator import LOG_DEPTH, SKY, SUBJECT, Estimate
from relight.scene.geometry import Lens

MAX_CORNERS = 300
FEWEST_CORNERS = 8
FAINTEST_CORNER = 1e-4  # anything fainter is as likely to be grain
TOLERANCE = 1.5  # pixels at the working size

# The columns of `Tracker.corners`: now, when last anchored, place in the scene, and kind.
PIXEL, ANCHOR_PIXEL, ANCHOR_DEPTH, PLACE, ON_SUBJECT = slice(0, 2), slice(2, 4), 4, slice(5, 8), 8


def tracking_grey(image: Array) -> Array:
    """Blurred a little, or grain would pass for corners."""
    return cv2.GaussianBlur(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (0, 0), 1.2)


@dataclass
class Tracker:
    """All that tracking carries from frame to frame, so that it can be stored and resumed."""

    first_frame: int = 0
    focal: float = 1.0
    to_camera: Array = field(default_factory=lambda: np.eye(4))
    corners: Array = field(default_factory=lambda: np.zeros((0, 9)))
    anchored_corners: int = 0
    log_subject_distance: float = 0.0
    last_change: float = 0.0
    tracked: bool = True

    def is_cut(self, before: Array, now: Array) -> bool:
        """Follow the corners between two grey frames, and say whether they are unrelated."""
        thumbnails = [
            cv2.resize(g, (32, 20), interpolation=cv2.INTER_AREA) / 1.0 for g in (before, now)
        ]
        a, b = (thumbnail - thumbnail.mean() for thumbnail in thumbnails)
        # Contrast is divided out, so that a flash or a fade is no cut.
        change = float(1 - ((a * b).mean() + 4) / (a.std() * b.std() + 4))
        sudden, self.last_change = change > 0.2 and change > 3 * self.last_change, change
        count = len(self.corners)
        if count:
            start = self.corners[:, PIXEL].astype(np.float32)
            moved, found, _ = cv2.calcOpticalFlowPyrLK(before, now, start, None, winSize=(15, 15))
            back, _, _ = cv2.calcOpticalFlowPyrLK(now, before, moved, None, winSize=(15, 15))
            inside = ((moved >= 0) & (moved <= np.array(now.shape[::-1]) - 1)).all(axis=1)
            self.corners[:, PIXEL] = moved
            returned = np.linalg.norm(back - start, axis=1) < 1
            self.corners = self.corners[found.ravel().astype(bool) & inside & returned]
        return sudden and len(self.corners) <= 0.2 * count

    def locate(self, matrix: Array) -> None:
        """Move the camera only if that explains the scenery clearly better than holding still."""
        scenery = self.corners[self.corners[:, ON_SUBJECT] == 0]
        self.tracked = len(scenery) >= FEWEST_CORNERS
        if not self.tracked:
            return
        held = _errors(scenery, self.to_camera, matrix)
        if np.median(held) < 0.4:
            return
        # Distant scenery alone cannot tell a pan from a sideways move, so the subject has a say
        # too, for as long as it moves like the rest.
        places = self.corners[:, PLACE] @ self.to_camera[:3, :3].T + self.to_camera[:3, 3]
        pixels = np.ascontiguousarray(self.corners[:, PIXEL])
        step = np.zeros((2, 3, 1))
        # Starting from no motion, and narrowing, keeps a flat scene from flipping to its twin pose.
        for tolerance in (np.inf, 4 * TOLERANCE, 2 * TOLERANCE, TOLERANCE):
            errors = _errors(self.corners, _pose(step) @ self.to_camera, matrix)
            typical = float(np.median(errors))
            agreeing = errors <= min(max(tolerance, typical), 3 * typical + TOLERANCE)
            if agreeing.sum() >= 4:
                step = np.array(
                    cv2.solvePnPRefineLM(places[agreeing], pixels[agreeing], matrix, None, *step)
                )
        moved = _pose(step) @ self.to_camera
        errors = _errors(scenery, moved, matrix)
        self.tracked = bool((errors < 2 * TOLERANCE).mean() > 0.3)
        if self.tracked and (held < 0.4).sum() < (errors < TOLERANCE).sum() / 1.5:
            self.to_camera = moved

    def marks(self) -> Array:
        """(MAX_CORNERS, 4): x, y, the depth expected there (0 if none), and 1 on the subject."""
        depth = self.corners[:, PLACE] @ self.to_camera[2, :3] + self.to_camera[2, 3]
        subject = self.corners[:, ON_SUBJECT] == 1
        depth[subject] = 0
        if subject.sum() >= FEWEST_CORNERS:
            # A moving subject has no fixed place, but its growth in the picture tells its depth.
            then, now = (
                self.corners[subject, at].astype(np.float32) for at in (ANCHOR_PIXEL, PIXEL)
            )
            similarity, _ = cv2.estimateAffinePartial2D(then, now, method=cv2.LMEDS)
            if similarity is not None:
                depth[subject] = self.corners[subject, ANCHOR_DEPTH] / np.hypot(*similarity[0, :2])
        marks = np.zeros((MAX_CORNERS, 4), np.float32)
        marks[: len(depth)] = np.c_[self.corners[:, PIXEL], depth, subject]
        return marks

    def is_thin(self) -> bool:
        return len(self.corners) < 0.6 * self.anchored_corners or not self.tracked

    def anchor(self, grey: Array, estimate: Estimate, lens: Lens) -> None:
        """Keep the scenery's corners that still fit, and lift new ones from `estimate`."""
        offset = log_scale(estimate, self.marks(), self.log_subject_distance)
        self.log_subject_distance = estimate.log_subject_distance() + offset
        matrix = lens.matrix(*grey.shape[::-1])
        fitting = _errors(self.corners, self.to_camera, matrix) < TOLERANCE
        kept = self.corners[fitting & (self.corners[:, ON_SUBJECT] == 0)][: MAX_CORNERS // 2]
        log_depth = estimate.maps[..., LOG_DEPTH] + offset
        unevenness = cv2.morphologyEx(log_depth, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8))
        usable = ((unevenness < 0.25) & (estimate.maps[..., SKY] < 0.5)).astype(np.uint8)
        usable &= cv2.cornerMinEigenVal(grey, 9) > FAINTEST_CORNER
        for x, y in kept[:, PIXEL].astype(int):
            cv2.circle(usable, (x, y), 6, 0, -1)
        subject = estimate.maps[..., SUBJECT] > 0.5
        clear_of_subject = cv2.dilate(subject.astype(np.uint8), np.ones((17, 17), np.uint8)) == 0
        rows = [kept]
        for region, most in ((clear_of_subject, MAX_CORNERS - 70 - len(kept)), (subject, 70)):
            found = cv2.goodFeaturesToTrack(grey, most, 0.01, 6, mask=usable * region, blockSize=7)
            if found is not None:
                pixels = found.reshape(-1, 2)
                x, y = pixels.astype(int).T
                depth = np.exp(log_depth[y, x])
                points = lens.rays(*grey.shape[::-1])[y, x] * depth[:, None]
                places = (points - self.to_camera[:3, 3]) @ self.to_camera[:3, :3]
                rows.append(np.c_[pixels, pixels, depth, places, subject[y, x]])
        self.corners = np.concatenate(rows)
        self.anchored_corners = len(self.corners)


def log_scale(estimate: Estimate, marks: Array, log_subject_distance: float) -> float:
    """What to add to an estimate's log depth to put it in scene units.

    The subject leads, as it is nearest the lights and shows any wobble most; the scenery, whose
    places are fixed, keeps the scale from drifting. With neither, the subject stays as far away.
    """
    offsets, weights = [log_subject_distance - estimate.log_subject_distance()], [0.02]
    for on_subject, weight in ((0, 0.3), (1, 0.7)):
        x, y, depth, _ = marks[(marks[:, 2] > 0) & (marks[:, 3] == on_subject)].T
        if len(depth) >= FEWEST_CORNERS:
            estimated = estimate.maps[y.astype(int), x.astype(int), LOG_DEPTH]
            offsets.append(float(np.median(np.log(depth) - estimated)))
            weights.append(weight)
    return float(np.average(offsets, weights=weights))


def _pose(step: Array) -> Array:
    pose = np.eye(4)
    pose[:3] = np.c_[cv2.Rodrigues(step[0])[0], step[1]]
    return pose


def _errors(corners: Array, to_camera: Array, matrix: Array) -> Array:
    seen = (corners[:, PLACE] @ to_camera[:3, :3].T + to_camera[:3, 3]) @ matrix.T
    return np.linalg.norm(seen[:, :2] / np.maximum(seen[:, 2:], 1e-6) - corners[:, PIXEL], axis=1)
