import getpass
import grp
import os
import pwd
import socket
import threading

with socket.create_server(("localhost", 0)) as server:
    socket.create_connection(("localhost", server.getsockname()[1])).close()
thread = threading.Thread(target=print, args=[socket.gethostname()])
thread.start()
thread.join()
print(socket.gethostbyname(socket.gethostname()))
print(getpass.getuser(), pwd.getpwuid(0).pw_name, grp.getgrgid(os.getgid()).gr_gid)
with open("/etc/resolv.conf") as resolver:
    print([line.split()[1] for line in resolver if line.startswith(("nameserver", "search"))])
with open("/proc/net/route") as routes:
    print(len(routes.readlines()[1:]))
