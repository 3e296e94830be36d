"""The path tracer's Warp kernels, which compile for a CPU or for CUDA.

Direct light is summed exactly, and only its shadows are sampled. Smoothing those then leaves the
shading of fine relief sharp, with few rays.
"""

import warp as wp

wp.set_module_options({"enable_backward": False})

BOUNCES = 2
REFLECTANCE = 0.04
ENDLESS = 1.0e6


@wp.struct
class World:
    """A finish is its image's start in `texels`, width and height, and 1 on the subject."""

    mesh: wp.uint64
    normals: wp.array[wp.vec3]
    colors: wp.array[wp.vec3]
    uv: wp.array[wp.vec2]
    finish_of_face: wp.array[wp.int32]
    finishes: wp.array[wp.vec4i]
    roughness: wp.array[wp.float32]
    texels: wp.array[wp.vec3]


@wp.struct
class Emitters:
    position: wp.array[wp.vec3]
    power: wp.array[wp.vec3]
    radius: wp.array[wp.float32]
    aim: wp.array[wp.vec3]
    edges: wp.array[wp.vec2]


@wp.struct
class Hit:
    """All zero where a ray met nothing. `point` is lifted a little, for rays to leave cleanly."""

    point: wp.vec3
    normal: wp.vec3
    albedo: wp.vec3
    to_eye: wp.vec3
    distance: wp.float32
    roughness: wp.float32
    subject: wp.float32


@wp.func
def _texel(world: World, finish: wp.vec4i, uv: wp.vec2) -> wp.vec3:
    width, height = finish[1], finish[2]
    x = (uv[0] - wp.floor(uv[0]) + 1.0) * float(width) - 0.5
    y = (uv[1] - wp.floor(uv[1]) + 1.0) * float(height) - 0.5
    left, right = int(x) % width, (int(x) + 1) % width
    top, bottom = finish[0] + int(y) % height * width, finish[0] + (int(y) + 1) % height * width
    above = wp.lerp(world.texels[top + left], world.texels[top + right], wp.frac(x))
    below = wp.lerp(world.texels[bottom + left], world.texels[bottom + right], wp.frac(x))
    return wp.lerp(above, below, wp.frac(y))


@wp.func
def _first_hit(world: World, start: wp.vec3, heading: wp.vec3) -> Hit:
    hit = Hit()
    found = wp.mesh_query_ray(world.mesh, start, heading, ENDLESS)
    if not found.result:
        return hit
    shares = wp.vec3(found.u, found.v, 1.0 - found.u - found.v)
    point = start + found.t * heading
    face = -wp.sign(wp.dot(found.normal, heading)) * found.normal
    normal, color, uv, bulge = 1.0e-6 * face, wp.vec3(), wp.vec2(), wp.vec3()
    for corner in range(3):
        vertex = wp.mesh_get_index(world.mesh, 3 * found.face + corner)
        outward = wp.sign(wp.dot(world.normals[vertex], face)) * world.normals[vertex]
        normal += shares[corner] * outward
        color += shares[corner] * world.colors[vertex]
        uv += shares[corner] * world.uv[vertex]
        # Flat triangles would shadow the curve that they stand for (Hanika, 2021).
        sunk = wp.dot(wp.mesh_get_point(world.mesh, 3 * found.face + corner) - point, outward)
        bulge += shares[corner] * wp.clamp(sunk, 0.0, 0.004) * outward
    finish = world.finish_of_face[found.face]
    hit.point = point + bulge + 1.0e-4 * (1.0 + found.t) * face
    hit.normal = wp.normalize(normal)
    hit.to_eye = -heading
    hit.distance = found.t
    hit.albedo = wp.cw_mul(color, _texel(world, world.finishes[finish], uv))
    hit.roughness = world.roughness[finish]
    hit.subject = float(world.finishes[finish][3])
    return hit


@wp.func
def _irradiance(emitters: Emitters, n: int, hit: Hit) -> wp.vec3:
    """With nothing in the way. A ball sets gradually behind the surface's horizon."""
    offset = emitters.position[n] - hit.point
    distance = wp.length(offset)
    cosine = wp.dot(offset, hit.normal) / distance
    spread = wp.min(emitters.radius[n] / distance, 1.0) + 1.0e-6
    if cosine < spread:
        risen = wp.max(cosine + spread, 0.0)
        cosine = risen * risen / (4.0 * spread)
    along = -wp.dot(offset, emitters.aim[n]) / distance
    beam = wp.smoothstep(emitters.edges[n][0], emitters.edges[n][1], along)
    distance = wp.max(distance, emitters.radius[n])
    return emitters.power[n] * (beam * cosine / (distance * distance))


@wp.func
def _gloss(emitters: Emitters, n: int, hit: Hit) -> float:
    """GGX, on the scale of an albedo, and widened by the emitter's size."""
    if hit.roughness == 0.0:
        return 0.0
    offset = emitters.position[n] - hit.point
    towards = wp.normalize(offset)
    halfway = wp.normalize(towards + hit.to_eye)
    alpha = wp.min(hit.roughness**2.0 + 0.3 * emitters.radius[n] / wp.length(offset), 1.0)
    aligned = wp.dot(halfway, hit.normal)
    lobe = alpha / (aligned * aligned * (alpha * alpha - 1.0) + 1.0)
    lit, shown = wp.max(wp.dot(towards, hit.normal), 0.0), wp.abs(wp.dot(hit.to_eye, hit.normal))
    masking = 0.5 / (wp.lerp(2.0 * lit * shown, lit + shown, alpha) + 0.02)
    grazing = wp.max(1.0 - wp.dot(halfway, towards), 0.0)
    return lobe * lobe * masking * wp.lerp(REFLECTANCE, 1.0, grazing**5.0)


@wp.func
def _strength(light: wp.vec3) -> float:
    return light[0] + light[1] + light[2]


@wp.func
def _is_seen(world: World, emitters: Emitters, n: int, hit: Hit, scatter: wp.vec3) -> bool:
    offset = emitters.position[n] - hit.point
    across = scatter - offset * wp.dot(scatter, offset) / wp.length_sq(offset)
    offset += emitters.radius[n] * across
    # The part of a ball that has set is already counted out.
    offset -= hit.normal * wp.min(wp.dot(offset, hit.normal), 0.0) * 2.0
    return not wp.mesh_query_ray_anyhit(
        world.mesh, hit.point, wp.normalize(offset), wp.length(offset)
    )


@wp.func
def _bounced(world: World, emitters: Emitters, start: Hit, state: wp.uint32) -> wp.vec3:
    """The irradiance that one random path brings back from other surfaces."""
    light, carried, hit = wp.vec3(), wp.vec3(1.0), start
    for _ in range(BOUNCES):
        heading = wp.normalize(hit.normal + 0.999 * wp.sample_unit_sphere_surface(state))
        hit = _first_hit(world, hit.point, heading)
        if hit.distance == 0.0:
            return light
        carried = wp.cw_mul(carried, wp.min(hit.albedo, wp.vec3(0.9)))
        total, chosen = wp.vec3(), wp.int32(0)
        for n in range(emitters.power.shape[0]):
            arriving = _irradiance(emitters, n, hit)
            total += arriving
            if wp.randf(state) * _strength(total) < _strength(arriving):
                chosen = n
        if _strength(total) > 0.0 and _is_seen(
            world, emitters, chosen, hit, wp.sample_unit_sphere(state)
        ):
            arriving = _irradiance(emitters, chosen, hit)
            light += wp.cw_mul(carried, arriving) * (_strength(total) / _strength(arriving))
    return light


@wp.kernel
def is_blocked(world: World, start: wp.vec3, end: wp.vec3, blocked: wp.array[wp.bool]) -> None:
    blocked[0] = wp.mesh_query_ray_anyhit(world.mesh, start, end - start, 1.0)


@wp.kernel
def look(
    world: World,
    eye: wp.vec3,
    turn: wp.mat33,
    focal: float,
    hits: wp.array3d[Hit],
    albedo: wp.array2d[wp.vec3],
    normals: wp.array2d[wp.vec3],
    depth: wp.array2d[wp.float32],
    subject: wp.array2d[wp.float32],
) -> None:
    """Four rays a pixel. Depth is the second nearest, so it never lies between two things."""
    y, x = wp.tid()
    nearest, second, normal = wp.float32(ENDLESS), wp.float32(ENDLESS), wp.vec3()
    for n in range(hits.shape[2]):
        across = float(x) + 0.25 + 0.5 * float(n % 2) - 0.5 * float(depth.shape[1])
        down = float(y) + 0.25 + 0.5 * float(n // 2) - 0.5 * float(depth.shape[0])
        ray = wp.normalize(wp.vec3(across, down, focal))
        hit = _first_hit(world, eye, turn @ ray)
        hits[y, x, n] = hit
        albedo[y, x] += 0.25 * hit.albedo
        subject[y, x] += 0.25 * hit.subject
        normal += hit.normal
        if hit.distance > 0.0:
            second = wp.min(second, wp.max(nearest, hit.distance * ray[2]))
            nearest = wp.min(nearest, hit.distance * ray[2])
    normals[y, x] = wp.normalize(normal @ turn)
    depth[y, x] = wp.where(second < ENDLESS, second, 0.0)


@wp.kernel
def gather(
    world: World,
    emitters: Emitters,
    hits: wp.array3d[Hit],
    rays: int,
    seed: int,
    unshadowed: wp.array2d[wp.vec3],
    layers: wp.array3d[wp.vec3],
) -> None:
    """The layers are the light that was sampled, the part of it that arrived, and the bounces."""
    y, x = wp.tid()
    state = wp.rand_init(seed, y * hits.shape[1] + x)
    phase = wp.randf(state)
    for corner in range(hits.shape[2]):
        hit = hits[y, x, corner]
        if hit.distance == 0.0:
            continue
        total = wp.float32(0.0)
        for n in range(emitters.power.shape[0]):
            arriving = _irradiance(emitters, n, hit)
            total += _strength(arriving)
            reflected = hit.albedo + wp.vec3(_gloss(emitters, n, hit))
            unshadowed[y, x] += 0.25 * wp.cw_mul(arriving, reflected)
        # Rays are dealt to the emitters in proportion to their light.
        stride = total / float(rays)
        due = stride * (float(corner) + phase) / 4.0
        for n in range(emitters.power.shape[0]):
            arriving = _irradiance(emitters, n, hit)
            due -= _strength(arriving)
            while due < 0.0 and stride > 1.0e-20:
                due += stride
                share = arriving * (stride / _strength(arriving))
                layers[0, y, x] += share
                if _is_seen(world, emitters, n, hit, wp.sample_unit_sphere_surface(state)):
                    layers[1, y, x] += share
    for path in range(rays):
        hit = hits[y, x, (path + x + 2 * y) % 4]
        if hit.distance > 0.0:
            own_state = wp.rand_init(wp.randi(state), path)
            layers[2, y, x] += _bounced(world, emitters, hit, own_state) / float(rays)


@wp.kernel
def smooth(
    noisy: wp.array3d[wp.vec3],
    normals: wp.array2d[wp.vec3],
    depth: wp.array2d[wp.float32],
    stride: int,
    sigma: float,
    result: wp.array3d[wp.vec3],
) -> None:
    """A 5x5 blur, of taps `stride` apart, that stays on one surface."""
    layer, y, x = wp.tid()
    total, weights = wp.vec3(), wp.float32(0.0)
    for tap in range(25):
        down, across = tap // 5 - 2, tap % 5 - 2
        v = wp.clamp(y + stride * down, 0, depth.shape[0] - 1)
        u = wp.clamp(x + stride * across, 0, depth.shape[1] - 1)
        step = 25.0 * (depth[v, u] - depth[y, x]) / (depth[y, x] + 1.0e-3) / float(stride)
        apart = step * step + 6.0 * wp.length_sq(normals[v, u] - normals[y, x])
        weight = wp.exp(-apart - float(down * down + across * across) / (2.0 * sigma * sigma))
        total += weight * noisy[layer, v, u]
        weights += weight
    result[layer, y, x] = total / weights
