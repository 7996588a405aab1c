/* Preloaded into the test bed's jobs. Makeflow and Open MPI listen on every interface, and have no
 * option against it. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int bind(int socket, const struct sockaddr *address, socklen_t length) {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    if (length >= sizeof v4 && address->sa_family == AF_INET) {
        v4 = *(const struct sockaddr_in *)address;
        if (v4.sin_addr.s_addr == htonl(INADDR_ANY)) v4.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return syscall(SYS_bind, socket, &v4, sizeof v4);
    }
    if (length >= sizeof v6 && address->sa_family == AF_INET6) {
        v6 = *(const struct sockaddr_in6 *)address;
        if (IN6_IS_ADDR_UNSPECIFIED(&v6.sin6_addr)) v6.sin6_addr = in6addr_loopback;
        return syscall(SYS_bind, socket, &v6, sizeof v6);
    }
    return syscall(SYS_bind, socket, address, length);
}

/* Makeflow lets five connections wait. Where it shares its cores with all of its workers, the rest
 * would be dropped, and come back many seconds later. */
int listen(int socket, int backlog) {
    return syscall(SYS_listen, socket, backlog > SOMAXCONN ? backlog : SOMAXCONN);
}
