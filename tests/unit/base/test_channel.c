#include "tests/unit/check.h"

#include "engine/base/channel.h"
#include "engine/base/files.h"

#include <sys/socket.h>

static void messages_arrive_whole_however_the_stream_is_cut(void **state)
{
    static const char stream[] = "{\"n\":0}\n{\"n\":1,\"text\":\"a\\nb\"}\n{\"n\":2}\n";
    for (size_t piece = 1; piece < sizeof stream; piece++) {
        int ends[2], received = 0;
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        g_auto(Channel) channel;
        channel_init(&channel, ends[0]);
        for (size_t sent = 0; sent < strlen(stream); sent += piece) {
            assert_true(channel_send_bytes(ends[1], stream + sent, MIN(piece, strlen(stream) - sent)));
            assert_true(channel_fill(&channel));
            for (Json *message; (message = channel_next(&channel)); cJSON_Delete(message))
                assert_near(json_number(message, "n"), received++, 0);
        }
        close(ends[1]);
        assert_int_equal(received, 3);
        assert_false(channel_fill(&channel) || channel_send_bytes(channel.fd, "x", 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_arrive_whole_however_the_stream_is_cut),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
