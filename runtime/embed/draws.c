#include "runtime/embed/draws.h"

#include "runtime/embed/function.h"

/* The draws that one function takes over. A generator has 2^24 such stretches. */
static const uint64_t STRETCH = UINT64_C(1) << 40;

static DrawStream *add_stream(shale_function *function, const shale_generator *generator)
{
    DrawStreams *streams = &function->streams;
    if (streams->count == COUNT_OF(streams->at)) {
        context_fail(function->cx, ERROR_VALUE, "a compiled function may use up to %d generators",
                     COUNT_OF(streams->at));
        return NULL;
    }
    DrawStream *stream = &streams->at[streams->count++];
    *stream = (DrawStream){.seed = generator->seed, .first = generator->draws};
    return stream;
}

/* How many of the stream's draws the generator has made, if it is the stream's. */
static uint64_t position_in(const DrawStream *stream, const shale_generator *generator)
{
    return generator->draws - stream->first - (stream->is_reseeded ? 0 : STRETCH);
}

static DrawStream *find_stream(DrawStreams *streams, const shale_generator *generator)
{
    for (DrawStream *stream = streams->at; stream < streams->at + streams->count; stream++)
        if (stream->seed == generator->seed && position_in(stream, generator) <= stream->count)
            return stream;
    return NULL;
}

void draws_begin(const shale_generator *generator)
{
    shale_function *function =
        generator->context ? function_being_traced(generator->context) : NULL;
    DrawStream *stream = function ? add_stream(function, generator) : NULL;
    if (stream)
        stream->is_reseeded = true;
}

DrawId draws_next(shale_generator *generator)
{
    shale_function *function = function_being_traced(generator->context);
    DrawStream *stream = function ? find_stream(&function->streams, generator) : NULL;
    if (function && !stream && (stream = add_stream(function, generator)))
        generator->draws += STRETCH;
    if (!stream)
        return (DrawId){generator->seed, generator->draws, NONE};
    uint64_t position = position_in(stream, generator);
    if (position == stream->count)
        stream->count++;
    return (DrawId){generator->seed, stream->first + position,
                    stream->is_reseeded ? NONE : stream - function->streams.at};
}

void streams_advance(const DrawStreams *streams)
{
    for (int d = 0; d < streams->draws.count; d++) {
        DrawId *draw = streams->draws.at[d];
        if (draw->stream != NONE)
            draw->number += streams->at[draw->stream].count;
    }
}
