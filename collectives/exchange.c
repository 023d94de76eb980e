#include "collectives/exchange.h"

int64_t exchange_request_count(const Network *network, const Exchange *exchange)
{
    int64_t count = 0;
    for (int t = 0; t < exchange->sends.count; t++)
        count += ceil_div(exchange->sends.at[t].size, network->message_limit);
    for (int t = 0; t < exchange->receives.count; t++)
        count += ceil_div(exchange->receives.at[t].size, network->message_limit);
    return count;
}

static void post(Network *network, const Transfer *transfer, bool sends, char *const *slots,
                 Requests *requests)
{
    char *data = slots[transfer->address.slot] + transfer->address.offset;
    for (int64_t done = 0; done < transfer->size; done += network->message_limit) {
        int size = (int)min64(transfer->size - done, network->message_limit);
        MPI_Request *request = &requests->at[requests->count++];
        if (sends) {
            sent_count(&network->data, size);
            MPI_Isend(data + done, size, MPI_BYTE, transfer->peer, TAG_EXCHANGE, network->comm,
                      request);
        } else {
            MPI_Irecv(data + done, size, MPI_BYTE, transfer->peer, TAG_EXCHANGE, network->comm,
                      request);
        }
    }
}

/* Sends go first. Then a peer hears of a long message before it is told to start its own, and its
 * reply is not queued behind that data, which would make the link half duplex. */
void exchange_start(Network *network, const Exchange *exchange, char *const *slots,
                    Requests *requests)
{
    requests->count = 0;
    for (int t = 0; t < exchange->sends.count; t++)
        post(network, &exchange->sends.at[t], true, slots, requests);
    for (int t = 0; t < exchange->receives.count; t++)
        post(network, &exchange->receives.at[t], false, slots, requests);
}

void exchange_poll(Requests *requests)
{
    int done;
    MPI_Testall(requests->count, requests->at, &done, MPI_STATUSES_IGNORE);
}

void exchange_wait(Requests *requests)
{
    MPI_Waitall(requests->count, requests->at, MPI_STATUSES_IGNORE);
}
