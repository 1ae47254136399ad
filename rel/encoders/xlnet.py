"""XLNet on packed sequences: relative attention, segments, memories and both streams.

M is the length of the memories and K = M + L the number of keys in a row. A sequence lies unbroken
in one row of the grid, so the distance between two pieces is that between their cells, unless some
were pruned away.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from rel.encoders.dropout import Dropout
from rel.encoders.encoder import Encoder, Layer
from rel.encoders.packing import Packed
from rel.weights.architecture import Architecture

CLS_SEGMENT = 2


@dataclass(frozen=True)
class Context:
    """What every layer of one pass needs."""

    packed: Packed
    distances: Tensor  # [K + L, H], sinusoids of K, K - 1, ..., 1 - L
    other_segment: Tensor | None  # [R, 1, L, K], 1 where two cells' segments differ
    content_sees: Tensor  # [R, 1, L, K]
    query_sees: Tensor  # the same, but a target does not see itself
    targets: Tensor | None  # the pieces that the query stream predicts
    columns: Tensor | None  # [R, 1, L, L]; with gaps, each pair's row of `distances`


@dataclass(frozen=True)
class Streams:
    content: Tensor  # [T, H]
    query: Tensor | None  # [targets, H]
    layer_inputs: list[Tensor]  # each [T, H], detached: the next segment's memories


class XLNetLayer(Layer):
    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape, attention_bias=False, inner_dropout=shape.dropout)
        per_head = (shape.heads, shape.width // shape.heads)
        self.distance = nn.Linear(shape.width, shape.width, bias=False)
        self.content_bias = nn.Parameter(torch.zeros(per_head))
        self.distance_bias = nn.Parameter(torch.zeros(per_head))
        self.segment_bias = nn.Parameter(torch.zeros(per_head))
        self.segment_keys = nn.Parameter(torch.zeros(2, *per_head))  # same segment, other segment

    def forward(
        self,
        content: Tensor,
        query: Tensor | None,
        memory: Tensor | None,
        context: Context,
        rows: Tensor | None,
    ) -> tuple[Tensor, Tensor | None]:
        packed, targets = context.packed, context.targets
        queries, keys, values = self.split_heads(packed.to_grid(self.qkv(content)))  # [R, A, L, D]
        if memory is not None:
            _, past_keys, past_values = self.split_heads(self.qkv(memory))  # [R, A, M, D]
            keys, values = torch.cat([past_keys, keys], 2), torch.cat([past_values, values], 2)
        distance_keys = self.distance(context.distances).unflatten(1, (self.heads, -1))

        def attend(queries: Tensor, visible: Tensor) -> Tensor:
            scores = self._scores(queries, keys, distance_keys, context)
            return self.weigh(scores, visible, values)

        if query is not None:  # it reads the content stream's keys and values, from below
            target_queries, _, _ = self.split_heads(packed.to_grid(self.qkv(query), targets))
            attended = attend(target_queries, context.query_sees)
            query = self.finish(query, packed.from_grid(attended, targets))
        attended = packed.from_grid(attend(queries, context.content_sees), rows)
        return self.finish(content if rows is None else content[rows], attended), query

    def _scores(
        self, queries: Tensor, keys: Tensor, distance_keys: Tensor, context: Context
    ) -> Tensor:
        """[R, A, L, K]: the content, distance and segment terms, each with its own bias."""
        rows, _, length, width = queries.shape
        key_count, scale, dtype = keys.shape[2], width**-0.5, queries.dtype
        # Only the content bias is added to the queries; the others' excess meets the keys alone.
        queries = torch.add((self.content_bias[:, None] * scale).to(dtype), queries, alpha=scale)
        by_head = queries.transpose(0, 1).flatten(1, 2)  # [A, R * L, D]

        def term(bias: Tensor, shared_keys: Tensor) -> Tensor:
            """[R, A, L, N], for keys [N, A, D] that all rows share."""
            shared_keys = shared_keys.permute(1, 2, 0).to(dtype)
            excess = ((bias - self.content_bias)[:, None] * scale).to(dtype) @ shared_keys
            products = torch.baddbmm(excess, by_head, shared_keys)
            return products.unflatten(1, (rows, length)).transpose(0, 1)

        by_distance = term(self.distance_bias, distance_keys)
        if context.columns is None:
            # The pair (i, j) needs column L - i + j. Rows one cell shorter shift each row by one.
            shifted = by_distance.flatten(2)[..., length:].unflatten(2, (length, -1))
            scores = queries @ keys.mT + shifted[..., :key_count]
        else:
            scores = queries @ keys.mT + by_distance.gather(
                3, context.columns.expand(-1, self.heads, -1, -1)
            )
        if (other_segment := context.other_segment) is None:
            return scores
        # Softmax ignores what a whole row shares, so only the two segment keys' difference counts.
        by_segment = term(self.segment_bias, self.segment_keys.diff(dim=0))  # [R, A, L, 1]
        return torch.addcmul(scores, by_segment, other_segment.to(scores.dtype))


class PermutationHead(nn.Module):
    def __init__(self, shape: Architecture) -> None:
        super().__init__()
        self.query_start = nn.Parameter(0.02 * torch.randn(shape.width))
        self.bias = nn.Parameter(torch.zeros(shape.vocabulary))

    def forward(self, states: Tensor, embeddings: Tensor) -> Tensor:
        return F.linear(states, embeddings, self.bias)  # [targets, vocabulary]


class XLNet(Encoder):
    head_type = PermutationHead

    def __init__(self, shape: Architecture) -> None:
        super().__init__(shape)
        self.layers = nn.ModuleList(XLNetLayer(shape) for _ in range(shape.layers))
        self.outer_dropout = Dropout(shape.dropout)  # of all but the embeddings, which may freeze

    def with_segments(self, packed: Packed) -> Packed:
        is_cls = packed.positions.roll(-1) == 0  # the last piece of each sequence
        return replace(packed, segments=is_cls * CLS_SEGMENT)

    def summarise(self, cls_states: Tensor) -> Tensor:
        return self.outer_dropout(super().summarise(cls_states))

    def embed(self, packed: Packed) -> Tensor:
        return self.dropout(self.words(packed.ids))

    def run(
        self, states: Tensor, packed: Packed, layers: slice, rows: Tensor | None = None
    ) -> Tensor:
        context, chosen = self._context(packed, None, None, 0), list(self.layers)[layers]
        for layer in chosen:
            wanted = rows if layer is chosen[-1] else None
            states, _ = self.run_layer(layer, states, None, None, context, wanted)
        return self.outer_dropout(states) if chosen[-1] is self.layers[-1] else states

    def streams(
        self,
        packed: Packed,
        blocked: Tensor | None = None,
        targets: Tensor | None = None,
        memories: Sequence[Tensor] | None = None,
    ) -> Streams:
        """Run the content stream and, if there are `targets`, the query stream.

        blocked: [R, L, L], the permutation mask: true where cell i must not see cell j.
        memories: [R, M, H] for each layer. They need a sequence a row (`share_rows=False`).
        """
        if memories and len(packed.visible) != len(packed.starts):
            raise ValueError("memories need sequences packed with share_rows=False")
        context = self._context(packed, blocked, targets, memories[0].shape[1] if memories else 0)
        content, query = self.embed(packed), None
        if targets is not None:
            assert isinstance(self.lm_head, PermutationHead)
            query = self.dropout(self.lm_head.query_start.expand(len(targets), -1))
        layer_inputs = []
        for depth, layer in enumerate(self.layers):
            layer_inputs.append(content.detach())
            memory = memories[depth] if memories else None
            content, query = self.run_layer(layer, content, query, memory, context, None)
        query = None if query is None else self.outer_dropout(query)
        return Streams(self.outer_dropout(content), query, layer_inputs)

    def _context(
        self, packed: Packed, blocked: Tensor | None, targets: Tensor | None, past: int
    ) -> Context:
        length, width, device = packed.visible.shape[-1], self.shape.width, packed.ids.device
        frequencies = 10000 ** -(torch.arange(0, width, 2, device=device) / width)
        reach, columns = packed.reach or length, None
        if packed.reach:
            positions = packed.to_grid(packed.positions)[:, None]  # [R, 1, L]
            columns = reach - (positions[..., None] - positions[:, :, None])
        angles = torch.arange(past + reach, -reach, -1, device=device)[:, None] * frequencies
        distances = self.outer_dropout(torch.cat([angles.sin(), angles.cos()], 1))

        other_segment = None
        if packed.segments is not None:
            segments = packed.to_grid(packed.segments)[:, None]  # [R, 1, L]
            other_segment = segments[..., None] != F.pad(segments, (past, 0))[:, :, None]

        query_sees = packed.visible if blocked is None else packed.visible & ~blocked[:, None]
        content_sees = query_sees | torch.eye(length, dtype=torch.bool, device=device)
        content_sees, query_sees = (
            F.pad(sees, (past, 0), value=True) for sees in (content_sees, query_sees)
        )
        return Context(packed, distances, other_segment, content_sees, query_sees, targets, columns)
